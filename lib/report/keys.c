#include "lib/report/keys.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "lib/syscalls/errno-name.h"
#include "lib/syscalls/syscall-ops.h"
#include "lib/util/buffer.h"
#include "lib/util/list.h"
#include "lib/util/nearest.h"

const char *result_name(unsigned result, KeyText *storage) {
    ErrnoLabel label;

    if (!(result & RESULT_FAILED))
        return result == 0 ? "ok" : "interrupted";
    snprintf(storage->text, sizeof(storage->text), "%s", errno_label(result & RESULT_ERRNO, &label));
    return storage->text;
}

static KeyValue format_cpu(const RowKey *key, UNUSED const char *syscall, UNUSED KeyText *storage) {
    return (KeyValue){NULL, key->cpu};
}

static KeyValue format_result(const RowKey *key, UNUSED const char *syscall, KeyText *storage) {
    return (KeyValue){result_name(key->result, storage), NAN};
}

static KeyValue format_op(const RowKey *key, const char *syscall, KeyText *storage) {
    const char *name = syscall_op_name(syscall, key->op);
    snprintf(storage->text, sizeof(storage->text), "0x%" PRIx32, key->op);
    return (KeyValue){name ? name : storage->text, NAN};
}

static KeyValue format_fdtype(const RowKey *key, UNUSED const char *syscall, UNUSED KeyText *storage) {
    static const char *const names[FDTYPE_COUNT] = {
        [FDTYPE_BAD] = "bad",         [FDTYPE_FILE] = "file",       [FDTYPE_DIRECTORY] = "directory",
        [FDTYPE_PIPE] = "pipe",       [FDTYPE_CHARDEV] = "chardev", [FDTYPE_BLOCKDEV] = "blockdev",
        [FDTYPE_TCP] = "tcp",         [FDTYPE_UDP] = "udp",         [FDTYPE_UNIX] = "unix",
        [FDTYPE_NETLINK] = "netlink", [FDTYPE_SOCKET] = "socket",   [FDTYPE_PROC] = "proc",
        [FDTYPE_SYSFS] = "sysfs",     [FDTYPE_ANON] = "anon",
    };
    return (KeyValue){names[key->fdtype % FDTYPE_COUNT], NAN};
}

#define TASK_ID (KEY_IS_NUMBER | KEY_IS_CALLER | KEY_IS_PRIVATE | KEY_IS_TASK_ID)
#define PROCESS_AND_COMM (KEY_BIT(KEY_PROCESS) | KEY_BIT(KEY_COMM))

/* clang-format off */
const KeyInfo key_table[KEY_COUNT] = {
    [KEY_SYSCALL] = {"syscall", NULL, "syscall", "SYSCALL", .bits = {.site = -1, .inside = -1}},
    [KEY_THREAD]  = {"thread", "tid", "tid", "TID", TASK_ID, .bits = {.thread = -1, .process_start = -1, .pid = -1},
                     .shows = PROCESS_AND_COMM, .implies = PROCESS_AND_COMM | KEY_BIT(KEY_CGROUP)},
    [KEY_PROCESS] = {"process", "pid", "pid", "PID", TASK_ID, .bits = {.process_start = -1, .pid = -1},
                     .shows = KEY_BIT(KEY_COMM), .implies = KEY_BIT(KEY_COMM)},
    [KEY_COMM]    = {"comm", "command", "comm", "COMMAND", KEY_IS_CALLER | KEY_IS_PRIVATE,
                     .bits.comm = "\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff"},
    [KEY_CGROUP]  = {"cgroup", NULL, "cgroup", "CGROUP", KEY_IS_CALLER, .bits.cgroup = -1,
                     .implies = KEY_BIT(KEY_CONTAINER)},
    [KEY_CPU]     = {"cpu", NULL, "cpu", "CPU", KEY_IS_NUMBER | KEY_IS_CALLER, .bits.cpu = -1, .format = format_cpu},
    [KEY_RESULT]  = {"result", "errno", "result", "RESULT", .bits.result = -1, .format = format_result},
    [KEY_OP]      = {"op", NULL, "op", "OP", KEY_IS_OPERATION, .bits.op = -1, .format = format_op},
    [KEY_FDTYPE]  = {"fdtype", "fd", "fdtype", "FDTYPE", KEY_IS_DESCRIPTOR, .bits.fdtype = -1, .format = format_fdtype},
    [KEY_CONTAINER] = {"container", "unit", "container", "CONTAINER", KEY_IS_CALLER, .bits.cgroup = -1,
                     .implies = KEY_BIT(KEY_CGROUP)},
};
/* clang-format on */

KeyMask keys_with(KeyTrait trait) {
    KeyMask keys = 0;
    for (Key key = 0; key < KEY_COUNT; key++)
        keys |= key_table[key].traits & trait ? KEY_BIT(key) : 0;
    return keys;
}

KeyMask keys_shown(KeyMask keys) {
    FOR_EACH_KEY(key, keys)
        keys |= key_table[key].shows;
    return keys;
}

KeyMask keys_recorded(KeyMask keys) {
    FOR_EACH_KEY(key, keys)
        keys |= key_table[key].implies;
    return keys | KEY_BIT(KEY_SYSCALL);
}

RowKey keys_bits(KeyMask keys) {
    RowKey bits;

    memset(&bits, 0, sizeof(bits));
    FOR_EACH_KEY(key, keys)
        for (size_t i = 0; i < sizeof(bits); i++)
            ((uint8_t *)&bits)[i] |= ((const uint8_t *)&key_table[key].bits)[i];
    return bits;
}

static int unknown_key(const char *word, Error *error) {
    CLEANUP(buffer_done) Buffer all = {0};
    Nearest nearest = nearest_start(word);

    for (const KeyInfo *key = key_table; key < key_table + KEY_COUNT; key++)
        if (key->synonym && strcmp(word, key->synonym) == 0)
            nearest = nearest_start(key->name);
    for (Key key = 0; key < KEY_COUNT; key++) {
        nearest_offer(&nearest, key_name(key));
        buffer_printf(&all, "%s%s", key > 0 ? ", " : "", key_name(key));
    }
    return error_set(error, EINVAL, "unknown-key", "unknown key '%.64s'%s; the keys are %s", word,
                     nearest_hint(&nearest), buffer_text(&all));
}

void key_list_add(KeyList *list, Key key) {
    if (!(key_list_mask(list) & KEY_BIT(key)))
        list->items[list->count++] = key;
}

int key_list_parse(const char *text, KeyList *list, Error *error) {
    CLEANUP(string_list_done) StringList words = {0};
    if (string_list_split(&words, text, LIST_SEPARATORS) < 0)
        return error_no_memory(error);

    KeyList result = *list;
    for (size_t i = 0; i < words.count; i++) {
        Key key = 0;
        while (key < KEY_COUNT && strcmp(words.items[i], key_name(key)) != 0)
            key++;
        if (key == KEY_COUNT)
            return unknown_key(words.items[i], error);
        key_list_add(&result, key);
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
