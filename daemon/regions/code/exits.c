#include "daemon/regions/code/exits.h"

#include <inttypes.h>
#include <string.h>

#include "daemon/regions/code/code.h"

#define PARTS_MAX 16
/* Each jump backwards to code that was not yet reached takes another. */
#define SWEEPS_MAX 64
/* Of Go's check for room on the stack. */
#define CHECK_INSTRUCTIONS 8

/* The function, and then its cold parts and tail callees. */
typedef struct Walk {
    const Binary *binary;
    const Binary *debug;
    Code parts[PARTS_MAX];
    size_t count;
} Walk;

static void walk_done(Walk *walk) {
    while (walk->count > 0)
        code_done(&walk->parts[--walk->count]);
}

static Instruction *walk_at(const Walk *walk, uint64_t address) {
    for (const Code *part = walk->parts; part < walk->parts + walk->count; part++)
        if (code_covers(part, address))
            return code_at(part, address);
    return NULL;
}

static bool is_in_plt(const Binary *binary, uint64_t address) {
    static const char *const names[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};
    GElf_Shdr header;

    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        if (binary_section(binary, names[i], &header) && address - header.sh_addr < header.sh_size)
            return true;
    return false;
}

/* NULL where the code cannot be followed. */
static Instruction *follow(Walk *walk, uint64_t address) {
    for (const Code *part = walk->parts; part < walk->parts + walk->count; part++)
        if (code_covers(part, address))
            return code_at(part, address);
    if (walk->count == PARTS_MAX || is_in_plt(walk->binary, address) ||
        code_read(walk->binary, walk->debug, address, &walk->parts[walk->count], NULL) < 0)
        return NULL;
    return code_at(&walk->parts[walk->count++], address);
}

static bool reach(Instruction *instruction) {
    const bool is_new = instruction && !instruction->is_reached;
    if (is_new)
        instruction->is_reached = true;
    return is_new;
}

/* Bytes that nothing is seen to get to may be data, unless a table or an exception can lead there and the
 * code reads none of its own. Returns whether it has found more. */
static bool spread(Walk *walk, Code *part) {
    bool is_all_code = part->has_handlers;
    bool has_more = false;

    for (Instruction *own = part->items; own < part->items + part->count; own++) {
        if (!own->is_reached)
            continue;
        is_all_code |= own->flow == FLOW_TABLE;
        if (has_target(own) && !own->is_followed)
            has_more |= reach(follow(walk, own->target));
        own->is_followed = true;
        if (own->flow <= FLOW_BRANCH && own + 1 < part->items + part->count)
            has_more |= reach(own + 1);
    }
    for (Instruction *own = part->items; is_all_code && !part->has_data && own < part->items + part->count;
         own++)
        has_more |= reach(own);
    return has_more;
}

static size_t count_reached(const Walk *walk, size_t first_part, Flow flow) {
    size_t count = 0;

    for (const Code *part = walk->parts + first_part; part < walk->parts + walk->count; part++)
        for (const Instruction *own = part->items; own < part->items + part->count; own++)
            count += own->is_reached && own->flow == flow;
    return count;
}

static bool is_jumped_to(const Walk *walk, uint64_t address) {
    for (const Code *part = walk->parts; part < walk->parts + walk->count; part++)
        for (const Instruction *own = part->items; own < part->items + part->count; own++)
            if (own->is_reached && has_target(own) && own->target == address)
                return true;
    return false;
}

/* A Go function that finds its stack too small grows it, and jumps back to its entry. */
static uint64_t after_stack_check(const Code *code, const Instruction *entry) {
    const Instruction *last = NULL;

    for (const Instruction *own = entry;
         own < entry + CHECK_INSTRUCTIONS && own + 1 < code->items + code->count; own++)
        if (own->flow == FLOW_BRANCH && (!last || own->target == last->target))
            last = own;
    return last ? last[1].address : entry->address;
}

static void add_place(const Binary *binary, uint64_t address, bool leaves, Places *places) {
    Place place = {.leaves = leaves};
    if (binary_offset(binary, address, SHF_EXECINSTR, &place.offset))
        places_add(places, place);
}

/* A pass that leaves unseen is found lost at the next begin. Only where a return of other code could be taken
 * for its end does the way out need a probe. */
static void add_ends(const Walk *walk, Places *ends) {
    const bool marks_leaving = count_reached(walk, 1, FLOW_RETURN) > 0;

    for (const Code *part = walk->parts; part < walk->parts + walk->count; part++)
        for (const Instruction *own = part->items; own < part->items + part->count; own++) {
            const bool leaves =
                own->flow == FLOW_POINTER || (own->flow == FLOW_JUMP && !walk_at(walk, own->target));
            if (own->is_reached && (own->flow == FLOW_RETURN || (leaves && marks_leaving)))
                add_place(walk->binary, own->address, leaves, ends);
        }
}

int exits_find(const Binary *binary, const Binary *debug, uint64_t entry, Region *region, Error *error) {
    CLEANUP(walk_done) Walk walk = {.binary = binary, .debug = debug};

    const int r = code_read(binary, debug, entry, &walk.parts[0], error);
    if (r < 0)
        return r;
    walk.count = 1;
    Instruction *first = code_at(&walk.parts[0], entry);
    if (!first || first->address != entry)
        return bad_region(error, "the function at 0x%" PRIx64 " starts inside an instruction of another",
                          entry);

    bool has_more = reach(first);
    for (unsigned sweep = 0; has_more; sweep++) {
        if (sweep == SWEEPS_MAX)
            return bad_region(
                error, "the function at 0x%" PRIx64 " is too tangled to follow; use a pair of lines", entry);
        has_more = false;
        for (size_t i = 0; i < walk.count; i++)
            has_more |= spread(&walk, &walk.parts[i]);
    }

    const bool loops = is_jumped_to(&walk, entry);
    region->loops_to_entry |= loops && count_reached(&walk, 0, FLOW_CALL) == 0;
    add_place(binary, loops && region->is_go ? after_stack_check(&walk.parts[0], first) : entry, false,
              &region->begin);
    add_ends(&walk, &region->end);
    return 0;
}
