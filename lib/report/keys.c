#include "lib/report/keys.h"

#include <string.h>

#include "lib/util/buffer.h"
#include "lib/util/list.h"
#include "lib/util/nearest.h"

static const char *const names[KEY_COUNT] = {
    [KEY_SYSCALL] = "syscall", [KEY_THREAD] = "thread", [KEY_PROCESS] = "process",
    [KEY_COMM] = "comm",       [KEY_CGROUP] = "cgroup", [KEY_CPU] = "cpu",
    [KEY_RESULT] = "result",   [KEY_OP] = "op",         [KEY_FDTYPE] = "fdtype",
};

/* What people try for a key, because reports and other tools call it that. */
static const struct {
    const char *word;
    Key key;
} synonyms[] = {
    {"tid", KEY_THREAD},  {"pid", KEY_PROCESS},  {"command", KEY_COMM},
    {"unit", KEY_CGROUP}, {"errno", KEY_RESULT}, {"fd", KEY_FDTYPE},
};

const char *key_name(Key key) {
    return names[key];
}

static int unknown_key(const char *word, Error *error) {
    Nearest nearest = nearest_start(word);
    for (size_t i = 0; i < ARRAY_SIZE(synonyms); i++)
        if (strcmp(word, synonyms[i].word) == 0)
            nearest = nearest_start(names[synonyms[i].key]);

    CLEANUP(buffer_done) Buffer all = {0};
    for (Key key = 0; key < KEY_COUNT; key++) {
        nearest_offer(&nearest, names[key]);
        buffer_printf(&all, "%s%s", key > 0 ? ", " : "", names[key]);
    }
    return error_set(error, EINVAL, "unknown-key", "unknown key '%.64s'%s; the keys are %s", word,
                     nearest_hint(&nearest), buffer_text(&all));
}

int key_list_parse(const char *text, KeyList *list, Error *error) {
    CLEANUP(string_list_done) StringList words = {0};
    if (string_list_split(&words, text, LIST_SEPARATORS) < 0)
        return error_no_memory(error);

    KeyList result = *list;
    for (size_t i = 0; i < words.count; i++) {
        Key key = 0;
        while (key < KEY_COUNT && strcmp(words.items[i], names[key]) != 0)
            key++;
        if (key == KEY_COUNT)
            return unknown_key(words.items[i], error);
        if (!(key_list_mask(&result) & KEY_BIT(key)))
            result.items[result.count++] = key;
    }
    *list = result;
    return 0;
}

KeyMask key_list_mask(const KeyList *list) {
    KeyMask mask = 0;
    for (size_t i = 0; i < list->count; i++)
        mask |= KEY_BIT(list->items[i]);
    return mask;
}
