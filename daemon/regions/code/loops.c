#include "daemon/regions/code/loops.h"

#include <string.h>

#include "daemon/regions/code/code.h"

/* From its head to its last jump back. */
typedef struct Loop {
    const Instruction *first;
    const Instruction *last;
} Loop;

static bool is_on_line(Dwarf_Die *unit, const LineRows *rows, uint64_t address) {
    Dwarf_Line *entry = dwarf_getsrc_die(unit, address);
    const char *file = entry ? dwarf_linesrc(entry, NULL, NULL) : NULL;
    int line = 0;

    return file && strcmp(file, rows->file) == 0 && dwarf_lineno(entry, &line) == 0 && line == rows->line;
}

/* The line's own loop is the one whose jump back is on the line. */
static Loop loop_around(const Code *code, Dwarf_Die *unit, const LineRows *rows, uint64_t address) {
    Loop loop = {0};

    for (const Instruction *own = code->items; own < code->items + code->count; own++) {
        if (!has_target(own) || own->address < address || own->target > address ||
            own->target < code->start || !is_on_line(unit, rows, own->address))
            continue;
        /* One that holds a whole other loop of the line may be that of the code around it. */
        const Instruction *head = code_at(code, own->target);
        if (!loop.first || head >= loop.first)
            loop = (Loop){head, own};
    }
    return loop;
}

static void add(const Binary *binary, uint64_t address, Places *places) {
    Place place = {0};
    if (binary_offset(binary, address, SHF_EXECINSTR, &place.offset))
        places_add(places, place);
}

/* Returns whether it found any. A branch is no entry, since a probe cannot tell whether it is taken. */
static bool add_entries(const Binary *binary, const Code *code, Loop loop, Places *places) {
    const Instruction *before = loop.first;
    bool any = false;

    while (before > code->items && before[-1].is_nop)
        before--;
    const bool is_fallen_into = before > code->items && before[-1].flow <= FLOW_BRANCH;
    /* That may be the loop's guard, which also runs for a loop of no turns. */
    if (is_fallen_into) {
        add(binary, loop.first[-1].address, places);
        any = true;
    }
    if (is_fallen_into && loop.first[-1].flow == FLOW_CALL)
        places->obstacle =
            "the line's loop starts right after a call, with no instruction between them for a "
            "probe. Choose the line of that call, or one after the loop";
    for (const Instruction *own = code->items; own < code->items + code->count; own++)
        if (own->flow == FLOW_JUMP && (own < loop.first || own > loop.last) &&
            own->target >= loop.first->address && own->target <= loop.last->address &&
            own->address < own->target) {
            add(binary, own->address, places);
            any = true;
        }
    return any;
}

static bool has_row_before(const LineRows *rows, const Code *code, Dwarf_Die *unit, const LineRow *row) {
    const LineRow *earlier = row;

    while (earlier > rows->items && !(--earlier)->chosen)
        continue;
    return earlier < row && earlier->chosen && code_covers(code, earlier->address) &&
           !loop_around(code, unit, rows, earlier->address).first;
}

void loops_add_places(const Binary *binary, const Binary *debug, Dwarf_Die *unit, const LineRows *rows,
                      Places *places) {
    CLEANUP(code_done) Code code = {0};

    for (const LineRow *row = rows->items; row < rows->items + rows->count; row++) {
        if (!row->chosen)
            continue;
        if (!code_covers(&code, row->address)) {
            code_done(&code);
            code_read(binary, debug, row->address, &code, NULL); /* without it, the row stands as it is */
        }
        const Instruction *own = code.count > 0 ? code_at(&code, row->address) : NULL;
        if (code.count > 0 && (!own || own->address != row->address))
            continue;
        const Loop loop = loop_around(&code, unit, rows, row->address);
        if (!loop.first ||
            (!has_row_before(rows, &code, unit, row) && !add_entries(binary, &code, loop, places)))
            add(binary, row->address, places);
    }
}
