/* json-c takes several times as long over a line as the kernel takes over the call, and the ring would
 * overflow. This reader allocates nothing. */
#include "client/trace/record.h"

#include <string.h>

#define DEPTH_MAX 8

#define MEMBER(name) \
    { #name, offsetof(Record, name) }

/* clang-format off */
static const struct {
    const char *key;
    size_t offset;
} members[] = {
    MEMBER(type), MEMBER(time), MEMBER(tid), MEMBER(pid), MEMBER(comm), MEMBER(cpu), MEMBER(syscall),
    MEMBER(abi), MEMBER(path), {"return", offsetof(Record, returned)}, MEMBER(result), MEMBER(ended),
    MEMBER(switches), MEMBER(weight), MEMBER(records), MEMBER(lost),
};
/* clang-format on */

static bool read_hex(char **at, uint32_t *ret) {
    char digits[5] = {0};

    if (strspn(*at, "0123456789abcdefABCDEF") < 4)
        return false;
    memcpy(digits, *at, 4);
    *at += 4;
    *ret = (uint32_t)strtoul(digits, NULL, 16);
    return true;
}

/* `*at` is just past "\u". What is written is never longer than what was read. */
static bool read_character(char **at, char **out) {
    uint32_t code;
    uint32_t low;

    if (!read_hex(at, &code))
        return false;
    if (code >= 0xd800 && code < 0xdc00 && strncmp(*at, "\\u", 2) == 0) {
        *at += 2;
        if (!read_hex(at, &low))
            return false;
        code = 0x10000 + ((code & 0x3ff) << 10) + (low & 0x3ff);
    }

    static const unsigned char leads[] = {0x00, 0xc0, 0xe0, 0xf0};
    int trailing = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *(*out)++ = (char)(leads[trailing] | code >> 6 * trailing);
    while (trailing-- > 0)
        *(*out)++ = (char)(0x80 | (code >> 6 * trailing & 0x3f));
    return true;
}

/* `*at` is the opening quote. */
static const char *read_string(char **at) {
    static const char escapes[] = "b\bf\fn\nr\rt\t\"\"\\\\//";
    char *start = *at + 1;
    char *in = start + strcspn(start, "\"\\");
    char *out = in;

    while (*in != '"') {
        if (!*in)
            return NULL;
        if (*in != '\\') {
            *out++ = *in++;
            continue;
        }

        const char letter = in[1];
        const char *escape = letter >= ' ' ? strchr(escapes, letter) : NULL;
        if (!escape && letter != 'u')
            return NULL;
        in += 2;
        if (escape)
            *out++ = escapes[(escape - escapes) | 1];
        else if (!read_character(&in, &out))
            return NULL;
    }
    *out = '\0';
    *at = in + 1;
    return start;
}

/* A number or a word moves one place back, over what came before it, to make room for its NUL. */
static const char *read_bare(char **at) {
    char *start = *at - 1;

    for (; **at && **at != ',' && **at != '}' && **at != ']' && **at != ' '; ++*at)
        (*at)[-1] = **at;
    (*at)[-1] = '\0';
    return start;
}

/* Where a value belongs, or NULL. `index` is its place in the member `outer`, which is NULL at the top. */
static const char **place_of(Record *record, const StringList *events, const char *outer, const char *key,
                             size_t index) {
    if (outer && strcmp(outer, "args") == 0)
        return index < RECORD_ARGUMENTS ? &record->arguments[index] : NULL;
    if (!key)
        return NULL;

    if (outer) {
        const size_t count = strcmp(outer, "values") == 0 ? MIN(events->count, REPORT_EVENTS_MAX) : 0;
        for (size_t i = 0; i < count; i++)
            if (strcmp(events->items[(index + i) % count], key) == 0)
                return &record->values[(index + i) % count];
        return NULL;
    }
    for (size_t i = 0; i < ARRAY_SIZE(members); i++)
        if (members[i].key[0] == key[0] && strcmp(members[i].key, key) == 0)
            return (const char **)((char *)record + members[i].offset);
    return NULL;
}

bool record_parse(char *line, const StringList *events, Record *ret) {
    const char *outer = NULL;
    const char *key = NULL;
    size_t index = 0;
    int depth = 1;

    *ret = (Record){0};
    if (*line != '{')
        return false;

    for (char *at = line + 1; depth > 0;) {
        const char c = *at;
        if (!c || depth > DEPTH_MAX)
            return false;
        if (c == ',' || c == ' ' || c == ':') {
            at++;
            continue;
        }
        if (c == '{' || c == '[' || c == '}' || c == ']') {
            depth += c == '{' || c == '[' ? 1 : -1;
            outer = depth == 2 && key ? key : "";
            key = NULL;
            index = 0;
            at++;
            continue;
        }

        const char *text = c == '"' ? read_string(&at) : read_bare(&at);
        if (!text)
            return false;
        if (c == '"' && *at == ':') {
            key = text;
            continue;
        }
        const char **place = place_of(ret, events, depth == 1 ? NULL : outer, key, index++);
        if (place && c != 'n')
            *place = text;
        key = NULL;
    }
    return ret->type != NULL;
}
