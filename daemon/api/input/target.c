#include "daemon/api/input/target.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

#include "lib/util/text.h"

static int hex_value(char digit) {
    return isdigit((unsigned char)digit) ? digit - '0' : tolower((unsigned char)digit) - 'a' + 10;
}

/* A '%' that starts no escape stands for itself, so "syscalls=%file" can be typed as it is. So can
 * "%desc", the one class that does look like an escape: that would not be UTF-8. */
static int decode(char *text, bool plus_is_space, Error *error) {
    char *out = text;

    for (const char *in = text; *in; in++) {
        if (in[0] == '%' && isxdigit((unsigned char)in[1]) && isxdigit((unsigned char)in[2]) &&
            !text_after_prefix(in, "%desc")) {
            *out = (char)(hex_value(in[1]) * 16 + hex_value(in[2]));
            if (*out++ == '\0')
                return error_set(error, EINVAL, "bad-request", "the URL holds a NUL byte (%%00)");
            in += 2;
        } else {
            *out++ = *in == '+' && plus_is_space ? ' ' : *in;
        }
    }
    *out = '\0';
    return 0;
}

static int split_path(char *path, Target *target, Error *error) {
    for (char *segment; (segment = strsep(&path, "/"));) {
        if (*segment == '\0')
            continue;
        if (target->n_segments == SEGMENTS_MAX)
            return error_set(error, ENOENT, "not-found", "no route has more than %d parts", SEGMENTS_MAX);

        const int r = decode(segment, false, error);
        if (r < 0)
            return r;
        target->segments[target->n_segments++] = segment;
    }
    return 0;
}

static int split_query(char *query, Target *target, Error *error) {
    for (char *value; (value = strsep(&query, "&"));) {
        if (*value == '\0')
            continue;
        if (target->n_parameters == PARAMETERS_MAX)
            return error_set(error, E2BIG, "target-too-long",
                             "the URL has more than %d parameters; join values with commas", PARAMETERS_MAX);

        char *name = strsep(&value, "=");
        int r = decode(name, true, error);
        if (r >= 0 && value)
            r = decode(value, true, error);
        if (r < 0)
            return r;
        target->parameters[target->n_parameters++] = (Parameter){name, value ? value : ""};
    }
    return 0;
}

int target_parse(const char *text, Target *ret, Error *error) {
    if (strlen(text) > TARGET_BYTES_MAX)
        return error_set(error, E2BIG, "target-too-long", "the URL is longer than the limit of %d bytes",
                         TARGET_BYTES_MAX);
    if (text[0] != '/')
        return error_set(error, EINVAL, "bad-request", "the path must start with '/', as in /v1/status");

    CLEANUP(target_done) Target target = {.storage = strdup(text)};
    if (!target.storage)
        return error_no_memory(error);

    char *query = target.storage;
    int r = split_path(strsep(&query, "?"), &target, error);
    if (r >= 0)
        r = split_query(query, &target, error);
    if (r < 0)
        return r;

    *ret = target;
    target.storage = NULL;
    return 0;
}

void target_done(Target *target) {
    free(TAKE_PTR(target->storage));
    target->n_segments = 0;
    target->n_parameters = 0;
}
