#include "daemon/regions/syntax.h"

#include <limits.h>
#include <string.h>

#include "daemon/regions/places.h"
#include "lib/util/file.h"
#include "lib/util/parse.h"
#include "lib/util/text.h"

#define TEXT_MAX (2 * (size_t)PATH_MAX)
#define DIGITS "0123456789"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ" DIGITS "._-"
#define USDT_PREFIX "usdt:"

#define FORMS                                                        \
    "write NAME=BINARY:FUNCTION, NAME=BINARY:file.c:10..file.c:20, " \
    "NAME=BINARY:usdt:provider:begin..usdt:provider:end, NAME=kernel:FUNCTION or NAME=bpf:PROGRAM"

/* "usdt::f" is a function in a C++ namespace. */
static bool starts_as_usdt(const char *text) {
    const char *rest = text_after_prefix(text, USDT_PREFIX);
    return rest && rest[0] != ':';
}

/* What follows the first ":123" that ends the text or stands before "..", or NULL. Paths and C++
 * signatures have dots of their own, so the dots alone do not tell. */
static char *after_line_number(char *text) {
    for (char *colon = strchr(text, ':'); colon; colon = strchr(colon + 1, ':')) {
        char *after = colon + 1 + strspn(colon + 1, DIGITS);
        if (after > colon + 1 && (*after == '\0' || text_after_prefix(after, "..")))
            return after;
    }
    return NULL;
}

static int parse_usdt(char *text, Point *ret, Error *error) {
    char *provider = text + strlen(USDT_PREFIX);
    char *colon = strchr(provider, ':');
    if (!colon || colon[1] == '\0' || strchr(colon + 1, ':'))
        return bad_region(error, "'%.100s' is not a USDT probe; write usdt:PROVIDER:PROBE", text);
    *colon = '\0';
    *ret = (Point){.kind = POINT_USDT, .provider = provider, .probe = colon + 1};
    return 0;
}

/* A bare number is a line of `same_file`. */
static int parse_point(char *text, const char *same_file, Point *ret, Error *error) {
    if (starts_as_usdt(text))
        return parse_usdt(text, ret, error);

    char *colon = strrchr(text, ':');
    uint64_t line = 0;
    if (colon == text || (!colon && !same_file) ||
        parse_uint(colon ? colon + 1 : text, 1, INT_MAX, &line, NULL) < 0)
        return bad_region(error, "'%.100s' is neither FILE:LINE nor usdt:PROVIDER:PROBE", text);
    if (colon)
        *colon = '\0';
    *ret = (Point){.kind = POINT_LINE, .file = colon ? text : same_file, .line = (int)line};
    return 0;
}

static int parse_code(char *code, RegionSyntax *syntax, Error *error) {
    if (strcmp(syntax->binary, "bpf") == 0) {
        syntax->kind = REGION_PROGRAM;
        syntax->function = code;
        return 0;
    }
    const bool in_kernel = strcmp(syntax->binary, "kernel") == 0;
    char *dots = starts_as_usdt(code) ? strstr(code, "..") ?: strchr(code, '\0') : after_line_number(code);
    if (!dots) {
        syntax->kind = in_kernel ? REGION_KERNEL : REGION_FUNCTION;
        syntax->function = code;
        return 0;
    }

    if (in_kernel)
        return bad_region(error, "a region in the kernel is a whole function; write NAME=kernel:FUNCTION");
    if (dots[0] == '\0' || dots[2] == '\0')
        return bad_region(error, "'%.100s' has a beginning but no end; write BEGIN..END", code);

    *dots = '\0';
    syntax->kind = REGION_PAIR;
    const int r = parse_point(code, NULL, &syntax->begin, error);
    return r < 0 ? r : parse_point(dots + 2, syntax->begin.file, &syntax->end, error);
}

int region_syntax_parse(const char *text, RegionSyntax *ret, Error *error) {
    if (strlen(text) > TEXT_MAX)
        return bad_region(error, "the region '%.64s...' is longer than %zu bytes", text, TEXT_MAX);

    CLEANUP(region_syntax_done) RegionSyntax syntax = {.storage = strdup(text)};
    if (!syntax.storage)
        return error_no_memory(error);

    char *equals = syntax.storage + strcspn(syntax.storage, "=:");
    if (*equals != '=' || equals == syntax.storage)
        return bad_region(error, "the region '%.200s' has no name; " FORMS, text);
    *equals = '\0';
    syntax.name = syntax.storage;
    if (syntax.name[strspn(syntax.name, NAME_CHARACTERS)] != '\0' || strlen(syntax.name) > REGION_NAME_MAX)
        return bad_region(error, "'%.100s' cannot name a region; use up to %d letters, digits, '.', '-', '_'",
                          syntax.name, REGION_NAME_MAX);

    char *colon = equals + 1 + (equals[1] == '/' ? file_path_length(equals + 1) : strcspn(equals + 1, ":"));
    if (!*colon || colon == equals + 1 || colon[1] == '\0')
        return bad_region(error, "the region '%.200s' needs a binary and a place in it; " FORMS, text);
    *colon = '\0';
    syntax.binary = equals + 1;

    const int r = parse_code(colon + 1, &syntax, error);
    if (r < 0) {
        error_prefix(error, "region '%s': ", syntax.name);
        return r;
    }
    *ret = syntax;
    syntax.storage = NULL;
    return 0;
}

void region_syntax_done(RegionSyntax *syntax) {
    free(syntax->storage);
    *syntax = (RegionSyntax){0};
}
