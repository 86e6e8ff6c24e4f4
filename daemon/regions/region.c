#include "daemon/regions/region.h"

#include <string.h>

#include "daemon/regions/code/code.h"
#include "daemon/regions/functions.h"
#include "daemon/regions/kernel.h"
#include "daemon/regions/library.h"
#include "daemon/regions/lines.h"
#include "daemon/regions/mapped.h"
#include "daemon/regions/syntax.h"
#include "daemon/regions/usdt.h"

static int open_named(const char *name, const IdList *pids, Binary **ret, Error *error) {
    const int r = mapped_open(name, pids, ret, error);
    if (r < 0 || *ret)
        return r;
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

static int find_places(const Binary *binary, const RegionSyntax *syntax, Region *region, Error *error) {
    if (syntax->kind == REGION_FUNCTION)
        return functions_find(binary, syntax->function, region, error);
    const int r = find_point(binary, &syntax->begin, &region->begin, error);
    return r < 0 ? r : find_point(binary, &syntax->end, &region->end, error);
}

static int check_places(const Binary *binary, const Region *region, Error *error) {
    if (region->begin.overflowed || region->end.overflowed)
        return bad_region(
            error, "in %.300s that code has more than %d begins or ends; name one copy of it, or a caller",
            binary->path, PLACES_MAX);
    if (region->begin.obstacle || region->end.obstacle)
        return bad_region(error, "%s", region->begin.obstacle ?: region->end.obstacle);
    /* The kernel runs two probes on one instruction in no promised order. */
    for (size_t i = 0; i < region->begin.count; i++)
        if (places_contain(&region->end, region->begin.items[i].offset))
            return bad_region(error, "it begins and ends at the same instruction. %s",
                              region->kind == REGION_PAIR
                                  ? "A region stops before its end, so choose a later one."
                                  : "The function does nothing of its own.");
    return 0;
}

static void set_traps(const Binary *binary, Places *places) {
    for (Place *place = places->items; place < places->items + places->count; place++) {
        place->trap = code_trap_at(binary, place->offset);
        if (place->trap == TRAP_KINDS)
            places->obstacle =
                "a probe would lie on a vector instruction that some kernels take for a jump, and "
                "then do not run. Choose a caller, or another line";
    }
}

static int resolve_in_binary(const RegionSyntax *syntax, const IdList *pids, Region *region, Error *error) {
    CLEANUP(binary_freep) Binary *binary = NULL;
    int r = open_named(syntax->binary, pids, &binary, error);
    if (r < 0)
        return r;

    region->is_go = binary_is_go(binary);
    r = binary_check_runnable(binary, error);
    if (r == 0)
        r = find_places(binary, syntax, region, error);
    set_traps(binary, &region->begin);
    set_traps(binary, &region->end);
    if (r == 0)
        r = check_places(binary, region, error);
    if (r < 0)
        return r;

    region->path = TAKE_PTR(binary->path);
    region->fd = TAKE_FD(binary->fd);
    return 0;
}

int region_resolve(const char *text, const IdList *pids, Region *ret, Error *error) {
    CLEANUP(region_syntax_done) RegionSyntax syntax = {0};
    int r = region_syntax_parse(text, &syntax, error);
    if (r < 0)
        return r;

    Region region = {.kind = syntax.kind, .fd = -1};
    snprintf(region.name, sizeof(region.name), "%s", syntax.name);
    if (syntax.kind == REGION_KERNEL)
        r = kernel_function_find(syntax.function, &region.function, error);
    else if (syntax.kind == REGION_PROGRAM)
        r = (region.function = strdup(syntax.function)) ? 0 : error_no_memory(error);
    else
        r = resolve_in_binary(&syntax, pids, &region, error);
    if (r < 0) {
        error_prefix(error, "region '%s': ", syntax.name);
        return r;
    }
    *ret = region;
    return 0;
}

void region_done(Region *region) {
    closep(&region->fd);
    free(region->path);
    free(region->function);
    *region = (Region){.fd = -1};
}

unsigned region_traps(const Region *region) {
    if (region->kind == REGION_KERNEL)
        return 1U << TRAP_KPROBE;
    return region->kind == REGION_PROGRAM ? 1U << TRAP_TRAMPOLINE : USER_TRAPS;
}
