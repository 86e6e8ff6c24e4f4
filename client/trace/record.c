/* json-c takes several times as long over a line as the kernel takes over the call, and the ring would
 * overflow. This reader allocates nothing. */
#include "client/trace/record.h"

#include <string.h>

#define HEX_DIGITS "0123456789abcdefABCDEF"

#define MEMBER(name) \
    { #name, offsetof(Record, name) }

/* clang-format off */
static const struct {
    const char *key;
    size_t offset;
} members[] = {
    MEMBER(type), MEMBER(time), MEMBER(tid), MEMBER(pid), MEMBER(comm), MEMBER(cpu), MEMBER(syscall),
    MEMBER(abi), MEMBER(path), MEMBER(file), {"return", offsetof(Record, returned)}, MEMBER(result),
    MEMBER(ended), MEMBER(switches), MEMBER(weight), MEMBER(records), MEMBER(lost),
};
/* clang-format on */

static bool read_hex(char **at, uint32_t *ret) {
    char digits[5] = {0};

    if (strspn(*at, HEX_DIGITS) < 4)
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
static char *read_string(char **at) {
    static const char escapes[] = "b\bf\fn\nr\rt\t\"\"\\\\//";
    char *start = *at + 1;
    char *in = start;
    char *out = start;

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
static char *read_bare(char **at) {
    char *start = *at - 1;

    for (; **at && **at != ',' && **at != '}' && **at != ']' && **at != ' '; ++*at)
        (*at)[-1] = **at;
    (*at)[-1] = '\0';
    return start;
}

/* Turns pairs of hexadecimal digits into bytes, in place. */
static bool decode_hex(char *text) {
    const size_t length = strlen(text);

    if (length % 2 != 0 || strspn(text, HEX_DIGITS) != length)
        return false;
    for (size_t i = 0; i < length / 2; i++) {
        const char pair[] = {text[2 * i], text[2 * i + 1], '\0'};
        text[i] = (char)strtoul(pair, NULL, 16);
    }
    text[length / 2] = '\0';
    return true;
}

typedef enum Section {
    SECTION_TOP,
    SECTION_ARGUMENTS,
    SECTION_VALUES,
    SECTION_UNKNOWN,
} Section;

typedef struct Reader {
    Record *record;
    const StringList *events;
    int depth;
    Section section;
    size_t index;       /* of the next value in the section */
    size_t next_member; /* they come in the order of `members`, so a search starts here */
} Reader;

static void enter_or_leave(Reader *reader, char bracket, const char *key) {
    reader->depth += bracket == '{' || bracket == '[' ? 1 : -1;
    reader->index = 0;
    reader->section = reader->depth == 1 ? SECTION_TOP : SECTION_UNKNOWN;
    if (reader->depth == 2 && key && strcmp(key, "args") == 0)
        reader->section = SECTION_ARGUMENTS;
    else if (reader->depth == 2 && key && strcmp(key, "values") == 0)
        reader->section = SECTION_VALUES;
}

/* Where a value belongs, or NULL. */
static const char **place_of(Reader *reader, const char *key) {
    const size_t index = reader->index++;
    const size_t n_events = MIN(reader->events->count, REPORT_EVENTS_MAX);

    if (reader->section == SECTION_ARGUMENTS)
        return index < RECORD_ARGUMENTS ? &reader->record->arguments[index] : NULL;

    for (size_t i = 0; key && reader->section == SECTION_VALUES && i < n_events; i++) {
        const size_t event = index + i < n_events ? index + i : (index + i) % n_events;
        if (strcmp(reader->events->items[event], key) == 0)
            return &reader->record->values[event];
    }
    for (size_t i = 0; key && reader->section == SECTION_TOP && i < ARRAY_SIZE(members); i++) {
        const size_t member = reader->next_member++ % ARRAY_SIZE(members);
        if (members[member].key[0] == key[0] && strcmp(members[member].key, key) == 0)
            return (const char **)((char *)reader->record + members[member].offset);
    }
    return NULL;
}

bool record_parse(char *line, const StringList *events, Record *ret) {
    Reader reader = {.record = ret, .events = events, .depth = 1};
    const char *key = NULL;
    char *path_hex = NULL;
    char *file_hex = NULL;

    *ret = (Record){0};
    if (*line != '{')
        return false;

    for (char *at = line + 1; reader.depth > 0;) {
        const char c = *at;
        if (!c)
            return false;
        if (c == ',' || c == ' ' || c == ':') {
            at++;
            continue;
        }
        if (c == '{' || c == '[' || c == '}' || c == ']') {
            enter_or_leave(&reader, *at++, TAKE_PTR(key));
            continue;
        }

        char *text = c == '"' ? read_string(&at) : read_bare(&at);
        if (!text)
            return false;
        if (c == '"' && *at == ':') {
            key = text;
            continue;
        }
        if (c == '"' && key && reader.depth == 1 && strcmp(key, "path_hex") == 0)
            path_hex = text;
        if (c == '"' && key && reader.depth == 1 && strcmp(key, "file_hex") == 0)
            file_hex = text;
        const char **place = place_of(&reader, TAKE_PTR(key));
        if (place && c != 'n')
            *place = text;
    }
    if (path_hex && decode_hex(path_hex))
        ret->path = path_hex;
    if (file_hex && decode_hex(file_hex))
        ret->file = file_hex;
    return ret->type != NULL;
}
