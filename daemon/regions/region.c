#include "daemon/regions/region.h"

#include <string.h>

#include "daemon/regions/functions.h"
#include "daemon/regions/kernel.h"
#include "daemon/regions/library.h"
#include "daemon/regions/lines.h"
#include "daemon/regions/syntax.h"
#include "daemon/regions/usdt.h"

static int open_named(const char *name, Binary **ret, Error *error) {
    if (!strchr(name, '/'))
        return library_open(name, ret, error);
    if (name[0] != '/')
        return bad_region(error, "'%.300s' is relative, and pmusysd has its own folder; give the whole path",
                          name);
    return binary_open(name, ret, error);
}

static int find_point(const Binary *binary, const Point *point, Places *places, Error *error) {
    return point->kind == POINT_USDT ? usdt_find(binary, point->provider, point->probe, places, error)
                                     : lines_find(binary, point->file, point->line, places, error);
}

static int find_pair(const Binary *binary, const RegionSyntax *syntax, Places *begin, Places *end,
                     Error *error) {
    int r = find_point(binary, &syntax->begin, begin, error);
    if (r >= 0)
        r = find_point(binary, &syntax->end, end, error);

    /* The kernel runs two probes on one instruction in no promised order. */
    for (size_t i = 0; r >= 0 && i < begin->count; i++)
        if (places_contain(end, begin->items[i].offset))
            return bad_region(error, "it begins and ends at the same instruction. A region stops before its "
                                     "end, so choose a later one.");
    return r;
}

static int resolve_in_binary(const RegionSyntax *syntax, Region *region, Error *error) {
    CLEANUP(binary_freep) Binary *binary = NULL;
    int r = open_named(syntax->binary, &binary, error);
    if (r < 0)
        return r;
    r = binary_check_runnable(binary, error);
    if (r < 0)
        return r;

    Places begin = {0};
    Places end = {0};
    r = syntax->kind == REGION_PAIR
            ? find_pair(binary, syntax, &begin, &end, error)
            : functions_find(binary, syntax->function, &begin, &region->may_throw, error);
    if (r < 0)
        return r;
    if (begin.overflowed || end.overflowed)
        return bad_region(error, "%.300s has more than %d copies of that code; name one of them, or a caller",
                          binary->path, PLACES_MAX);

    region->begin = begin;
    region->end = end;
    region->path = TAKE_PTR(binary->path);
    return 0;
}

int region_resolve(const char *text, Region *ret, Error *error) {
    CLEANUP(region_syntax_done) RegionSyntax syntax = {0};
    int r = region_syntax_parse(text, &syntax, error);
    if (r < 0)
        return r;

    Region region = {.kind = syntax.kind};
    snprintf(region.name, sizeof(region.name), "%s", syntax.name);
    r = syntax.kind == REGION_KERNEL ? kernel_function_find(syntax.function, &region.kernel_function, error)
                                     : resolve_in_binary(&syntax, &region, error);
    if (r < 0) {
        error_prefix(error, "region '%s': ", syntax.name);
        return r;
    }
    *ret = region;
    return 0;
}

void region_done(Region *region) {
    free(region->path);
    free(region->kernel_function);
    *region = (Region){0};
}
