/* A line has many rows for two reasons. Its code may be in pieces, like the three parts of a `for`, and
 * then only the first is wanted, or one pass would begin several times. Or the compiler copied it, by
 * inlining, unrolling or instantiating, and then each copy is wanted, or passes would be missed.
 *
 * When gcc optimises, it marks exactly the start of each copy of each statement, so the line's leftmost
 * statement tells them all. Other line tables mark pieces too. There, as a debugger does, we take the first
 * row in each copy of the enclosing function. */

#include "daemon/regions/line-copies.h"

#include <dwarf.h>
#include <limits.h>
#include <string.h>

#include "lib/util/macros.h"
#include "lib/util/text.h"

#define NESTING_MAX 256

static bool marks_statements_exactly(const LineRows *rows, Dwarf_Die *unit) {
    Dwarf_Attribute attribute;
    const char *producer = dwarf_formstring(dwarf_attr(unit, DW_AT_producer, &attribute));
    return rows->unit_has_plain_rows && producer && text_after_prefix(producer, "GNU C");
}

/* False when the columns do not tell statements apart: all those of a macro have the same one. */
static bool choose_leftmost(LineRows *rows) {
    int leftmost = INT_MAX;
    for (size_t i = 0; i < rows->count; i++)
        leftmost = MIN(leftmost, rows->items[i].column);
    for (size_t i = 0; i < rows->count; i++)
        if (leftmost == 0 || (rows->items[i].column == leftmost && rows->items[i].follows_same))
            return false;

    for (size_t i = 0; i < rows->count; i++)
        rows->items[i].chosen = rows->items[i].column == leftmost;
    return true;
}

/* dwarf_decl_file() of libdw 0.188 aborts on a split unit, unless the unit's files have been read. */
static const char *file_of(Dwarf_Die *function) {
    Dwarf_Attribute attribute;
    Dwarf_Files *files = NULL;
    Dwarf_Word index = 0;
    Dwarf_Die unit;

    if (dwarf_formudata(dwarf_attr_integrate(function, DW_AT_decl_file, &attribute), &index) < 0 ||
        !dwarf_cu_die(attribute.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) ||
        dwarf_getsrcfiles(&unit, &files, NULL) < 0)
        return NULL;
    return dwarf_filesrc(files, index, NULL, NULL);
}

/* The line on which the function starts, if the wanted line may be one of its own; else 0. */
static int start_above(const LineRows *rows, Dwarf_Die *function) {
    const char *file = file_of(function);
    int line = 0;
    const bool above =
        file && strcmp(file, rows->file) == 0 && dwarf_decl_line(function, &line) == 0 && line <= rows->line;
    return above ? line : 0;
}

/* A row's address may also lie in a function that its line calls, inlined. So the innermost function is not
 * always its own: that is the one which starts nearest above the line. */
static void claim_rows(LineRows *rows, Dwarf_Die *function, bool is_dropped) {
    for (size_t i = 0; i < rows->count; i++) {
        LineRow *row = &rows->items[i];
        if (dwarf_haspc(function, row->address) <= 0)
            continue;
        const int start = start_above(rows, function);
        if (row->function == 0 || (start > 0 && start >= row->function_line)) {
            row->function = dwarf_dieoffset(function);
            row->function_line = start;
            row->is_dropped = is_dropped;
        }
    }
}

static void assign_functions(LineRows *rows, Dwarf_Die *parent, unsigned depth, bool in_dropped) {
    Dwarf_Die entry;
    if (depth > NESTING_MAX || dwarf_child(parent, &entry) != 0)
        return;
    do {
        const int tag = dwarf_tag(&entry);
        const bool is_dropped = tag == DW_TAG_subprogram ? dwarf_haspc(&entry, 1) > 0 : in_dropped;
        if (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine)
            claim_rows(rows, &entry, is_dropped);
        assign_functions(rows, &entry, depth + 1, is_dropped);
    } while (dwarf_siblingof(&entry, &entry) == 0);
}

void line_rows_choose(LineRows *rows, Dwarf_Die *unit) {
    size_t kept = 0;

    assign_functions(rows, unit, 0, false);
    for (size_t i = 0; i < rows->count; i++)
        if (!rows->items[i].is_dropped)
            rows->items[kept++] = rows->items[i];
    rows->count = kept;
    if (marks_statements_exactly(rows, unit) && choose_leftmost(rows))
        return;

    for (size_t i = 0; i < rows->count; i++) {
        size_t first = 0;
        while (rows->items[first].function != rows->items[i].function)
            first++;
        rows->items[i].chosen = first == i;
    }
}
