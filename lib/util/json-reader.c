#include "lib/util/json-reader.h"

#include <json-c/json_visit.h>
#include <limits.h>
#include <math.h>
#include <string.h>

DEFINE_CLEANUP(json_tokener, json_tokener_free)

static size_t line_at(const char *text, size_t offset) {
    size_t line = 1;
    for (size_t i = 0; i < offset; i++)
        line += text[i] == '\n';
    return line;
}

static size_t skip_any(const char *text, size_t length, size_t at, const char *set) {
    while (at < length && text[at] && strchr(set, text[at]))
        at++;
    return at;
}

static size_t skip_space(const char *text, size_t length, size_t at) {
    return skip_any(text, length, at, " \t\r\n");
}

/* `at` is the opening quote. Gives the place after the closing one. */
static size_t skip_string(const char *text, size_t length, size_t at) {
    for (at++; at < length && text[at] != '"'; at++)
        at += text[at] == '\\';
    return at + 1;
}

/* On x86, json-c 0.18 in its strict mode takes each byte beyond ASCII for a control character. It then checks
 * a copy that has none, and reads the text leniently. */
json_object *json_parse_strictly(json_tokener *tokener, int flags, const char *text, int length) {
    json_tokener_set_flags(tokener, flags | JSON_TOKENER_STRICT);
    json_object *root = json_tokener_parse_ex(tokener, text, length);
    const enum json_tokener_error cause = json_tokener_get_error(tokener);
    if (cause != json_tokener_error_parse_string && cause != json_tokener_error_parse_utf8_string)
        return root;

    AUTO_FREE char *ascii = malloc((size_t)length);
    if (!ascii)
        return NULL;
    for (int i = 0; i < length; i++)
        ascii[i] = (char)((unsigned char)text[i] < 0x80 ? text[i] : '?');
    json_tokener_reset(tokener);
    json_object_put(json_tokener_parse_ex(tokener, ascii, length));
    if (json_tokener_get_error(tokener) != json_tokener_success)
        return NULL;

    const int end = (int)json_tokener_get_parse_end(tokener);
    json_tokener_reset(tokener);
    json_tokener_set_flags(tokener, flags);
    return json_tokener_parse_ex(tokener, text, end);
}

int json_parse_object(const char *text, size_t length, const char *name, json_object **ret, Error *error) {
    const size_t start = skip_space(text, length, 0);
    if (start == length)
        return error_set(error, EINVAL, "bad-file", "%s:1: it is empty", name);
    if (text[start] != '{')
        return error_set(error, EINVAL, "bad-file", "%s:%zu: it is not a JSON object. Save reports with -j.",
                         name, line_at(text, start));
    if (length > INT_MAX)
        return error_set(error, EFBIG, "bad-file", "%s: it is larger than 2 GiB", name);

    CLEANUP(json_tokener_freep) json_tokener *tokener = json_tokener_new();
    if (!tokener)
        return error_no_memory(error);
    CLEANUP(json_object_putp)
    json_object *root = json_parse_strictly(tokener, JSON_TOKENER_ALLOW_TRAILING_CHARS, text, (int)length);
    const enum json_tokener_error cause = json_tokener_get_error(tokener);
    const size_t end = MIN(json_tokener_get_parse_end(tokener), length);

    if (!root && (cause == json_tokener_continue || skip_space(text, length, end + 1) >= length) &&
        !json_text_is_whole(text, length))
        return error_set(error, EINVAL, "bad-file", "%s:%zu: it is cut short: the JSON does not end", name,
                         line_at(text, end));
    if (!root)
        return error_set(error, EINVAL, "bad-file", "%s:%zu: it is not valid JSON: %s", name,
                         line_at(text, end), json_tokener_error_desc(cause));

    const size_t rest = skip_space(text, length, end);
    if (rest < length)
        return error_set(error, EINVAL, "bad-file", "%s:%zu: %s", name, line_at(text, rest),
                         text[rest] == '{' ? "a second object follows the first, as -I writes them. Keep one."
                                           : "other text follows the JSON. Save reports with -o FILE.");
    *ret = TAKE_PTR(root);
    return 0;
}

bool json_text_is_whole(const char *text, size_t length) {
    long depth = 0;
    bool opened = false;

    for (size_t at = 0; at < length;) {
        const char c = text[at];
        if (c == '{' || c == '[') {
            depth++;
            opened = true;
        } else if (c == '}' || c == ']')
            depth--;
        at = c == '"' ? skip_string(text, length, at) : at + 1;
    }
    return opened && depth == 0;
}

typedef struct Search {
    const json_object *node;
    size_t values_before;
} Search;

/* NOLINTNEXTLINE(readability-non-const-parameter): the type is json-c's */
static int count_until_found(json_object *node, int flags, UNUSED json_object *parent, UNUSED const char *key,
                             UNUSED size_t *index, void *data) {
    Search *search = data;
    if (node == search->node)
        return JSON_C_VISIT_RETURN_STOP;
    search->values_before += !(flags & JSON_C_VISIT_SECOND);
    return JSON_C_VISIT_RETURN_CONTINUE;
}

/* json-c keeps no positions, but it keeps the order: the tree's Nth value is the text's Nth. */
size_t json_line_of(const char *text, size_t length, json_object *root, const json_object *node) {
    Search search = {.node = node};
    json_c_visit(root, 0, count_until_found, &search);

    size_t at = 0;
    while ((at = skip_any(text, length, at, " \t\r\n,:]}")) < length) {
        size_t next = at + 1;
        if (text[at] == '"')
            next = skip_space(text, length, skip_string(text, length, at));
        else if (text[at] != '{' && text[at] != '[')
            while (next < length && !strchr(",]}", text[next]))
                next++;

        const bool is_key = next < length && text[next] == ':';
        if (!is_key && search.values_before-- == 0)
            break;
        at = next;
    }
    return line_at(text, MIN(at, length));
}

json_object *json_member(const json_object *object, const char *key) {
    json_object *member = NULL;
    json_object_object_get_ex(object, key, &member);
    return member;
}

const char *json_text(const json_object *object, const char *key) {
    json_object *member = json_member(object, key);
    return json_object_is_type(member, json_type_string) ? json_object_get_string(member) : NULL;
}

double json_number(const json_object *object, const char *key) {
    const json_object *member = json_member(object, key);
    const bool numeric =
        json_object_is_type(member, json_type_int) || json_object_is_type(member, json_type_double);
    return numeric ? json_object_get_double(member) : NAN;
}

bool json_flag(const json_object *object, const char *key) {
    const json_object *member = json_member(object, key);
    return json_object_is_type(member, json_type_boolean) && json_object_get_boolean(member);
}

size_t json_length(const json_object *array) {
    return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}
