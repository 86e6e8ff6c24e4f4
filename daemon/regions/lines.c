#include "daemon/regions/lines.h"

#include <dwarf.h>
#include <string.h>

#include "daemon/regions/code/loops.h"
#include "daemon/regions/debug-file.h"
#include "daemon/regions/line-copies.h"
#include "lib/util/buffer.h"
#include "lib/util/nearest.h"
#include "lib/util/text.h"

typedef struct Search {
    const Binary *binary;
    const Binary *debug;
    char *file;
    int line;
    Places *places;
    char *source; /* the whole path of the file in which the line was found */
    /* For the error: whether the file has any code, and the lines with code around the wanted one. */
    bool has_file;
    int line_before;
    int line_after;
    Nearest nearest;
} Search;

static void search_done(Search *search) {
    free(search->file);
    free(search->source);
}

static void line_rows_done(LineRows *rows) {
    free(rows->items);
}

/* The path without "." and "..", each part with a slash in front. Units reach one header by many routes. */
static char *path_simplify(const char *folder, const char *path) {
    AUTO_FREE char *joined = NULL;
    if (asprintf(&joined, "%s/%s", path[0] != '/' ? folder : "", path) < 0)
        return joined = NULL;

    Buffer simple = {0};
    for (char *rest = joined, *part = NULL; (part = strsep(&rest, "/"));) {
        if (strcmp(part, "..") == 0 && simple.length > 0) {
            simple.length = (size_t)(strrchr(simple.data, '/') - simple.data);
            buffer_advance(&simple, 0);
        } else if (part[strspn(part, ".")] != '\0') {
            buffer_printf(&simple, "/%s", part);
        }
    }
    return buffer_take(&simple);
}

/* Gives the whole path of a unit's file if it is the wanted one, and else NULL. */
static int match_source(Search *search, Dwarf_Die *unit, const char *name, char **ret) {
    *ret = NULL;
    if (strcmp(basename(name), basename(search->file)) != 0) {
        nearest_offer(&search->nearest, basename(name));
        return 0;
    }

    Dwarf_Attribute attribute;
    const char *folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute)) ?: "";
    AUTO_FREE char *path = path_simplify(folder, name);
    if (!path)
        return -ENOMEM;
    /* The other way round, the path was cut short at build time, as with -ffile-prefix-map. */
    const bool is_relative = name[0] != '/' && folder[0] != '/';
    if (text_has_suffix(path, search->file) || (is_relative && text_has_suffix(search->file, path)))
        *ret = TAKE_PTR(path);
    else
        nearest_offer(&search->nearest, basename(name));
    return 0;
}

static void note_other_line(Search *search, int line) {
    search->has_file = true;
    if (line < search->line)
        search->line_before = MAX(search->line_before, line);
    else if (line > search->line && (search->line_after == 0 || line < search->line_after))
        search->line_after = line;
}

static int line_rows_add(LineRows *rows, LineRow row) {
    LineRow *items = reallocarray(rows->items, rows->count + 1, sizeof(*items));
    if (!items)
        return -ENOMEM;
    items[rows->count++] = row;
    rows->items = items;
    return 0;
}

/* Gathers the statements on the wanted line of `rows->file`. */
static int gather_rows(Search *search, Dwarf_Lines *table, size_t n_entries, LineRows *rows) {
    bool after_wanted = false;
    for (size_t i = 0; i < n_entries; i++) {
        Dwarf_Line *entry = dwarf_onesrcline(table, i);
        bool is_statement = false;
        bool is_end = false;
        dwarf_linebeginstatement(entry, &is_statement);
        dwarf_lineendsequence(entry, &is_end);
        rows->unit_has_plain_rows |= !is_statement;
        if (!is_statement && !is_end)
            continue;

        LineRow row = {0};
        int line = 0;
        uint64_t offset = 0;
        const char *file = dwarf_linesrc(entry, NULL, NULL);
        /* The rows of functions that the linker dropped remain, with addresses outside the code. */
        const bool is_ours = !is_end && file && strcmp(file, rows->file) == 0 &&
                             dwarf_lineno(entry, &line) == 0 && dwarf_lineaddr(entry, &row.address) == 0 &&
                             binary_offset(search->binary, row.address, SHF_EXECINSTR, &offset);
        if (is_ours)
            note_other_line(search, line);
        if (is_ours && line == search->line) {
            dwarf_linecol(entry, &row.column);
            row.follows_same = after_wanted && rows->items[rows->count - 1].column == row.column;
            if (line_rows_add(rows, row) < 0)
                return -ENOMEM;
        }
        after_wanted = is_ours && line == search->line;
    }
    return 0;
}

/* With -gsplit-dwarf, `unit` has the line table and `functions` the rest. Otherwise they are the same. */
static int search_file(Search *search, Dwarf_Die *unit, Dwarf_Die *functions, const char *name,
                       Error *error) {
    AUTO_FREE char *source = NULL;
    if (match_source(search, unit, name, &source) < 0)
        return error_no_memory(error);

    Dwarf_Lines *table = NULL;
    size_t n_entries = 0;
    if (!source || dwarf_getsrclines(unit, &table, &n_entries) < 0)
        return 0;
    CLEANUP(line_rows_done) LineRows rows = {.file = name, .line = search->line};
    if (gather_rows(search, table, n_entries, &rows) < 0)
        return error_no_memory(error);
    if (rows.count == 0)
        return 0;

    if (search->source && strcmp(search->source, source) != 0)
        return bad_region(error, "'%.100s' may be %.250s or %.250s; give more of its path", search->file + 1,
                          search->source, source);
    if (!search->source)
        search->source = TAKE_PTR(source);

    line_rows_choose(&rows, functions);
    loops_add_places(search->binary, search->debug, unit, &rows, search->places);
    return 0;
}

static int search_units(Search *search, Dwarf *dwarf, Error *error) {
    Dwarf_Die unit;
    Dwarf_Die split;
    uint8_t type = 0;
    for (Dwarf_CU *cursor = NULL; dwarf_get_units(dwarf, cursor, &cursor, NULL, &type, &unit, &split) == 0;) {
        Dwarf_Files *files = NULL;
        size_t n_files = 0;
        if ((type != DW_UT_compile && type != DW_UT_skeleton) ||
            dwarf_getsrcfiles(&unit, &files, &n_files) < 0)
            continue;

        Dwarf_Die *functions = type == DW_UT_skeleton && split.addr ? &split : &unit;
        for (size_t i = 0; i < n_files; i++) {
            const char *name = dwarf_filesrc(files, i, NULL, NULL);
            const int r = name ? search_file(search, &unit, functions, name, error) : 0;
            if (r < 0)
                return r;
        }
    }
    return 0;
}

static int explain(Search *search, const char *file, Error *error) {
    if (!search->has_file)
        return bad_region(error, "%.300s has no code from a source file '%.200s'%s. Was that built with -g?",
                          search->binary->path, file, nearest_hints(&search->nearest));
    if (search->line_before > 0 && search->line_after > 0)
        return bad_region(error, "%.200s:%d has no code; the nearest lines with code are %d and %d", file,
                          search->line, search->line_before, search->line_after);
    return bad_region(error, "%.200s:%d has no code; the %s line with code is %d", file, search->line,
                      search->line_after > 0 ? "first" : "last",
                      MAX(search->line_before, search->line_after));
}

static bool has_line_table(const Binary *binary) {
    return binary_section(binary, ".debug_line", NULL) || binary_section(binary, ".zdebug_line", NULL);
}

int lines_find(const Binary *binary, const char *file, int line, Places *places, Error *error) {
    CLEANUP(binary_freep) Binary *debug = NULL;
    int r = has_line_table(binary) ? 0 : debug_file_open(binary, &debug, error);
    if (r < 0) {
        error_prefix(error, "%.200s has no line numbers, and ", binary->path);
        return r;
    }

    CLEANUP(dwarf_endp) Dwarf *dwarf = NULL;
    r = binary_open_dwarf(debug ?: binary, &dwarf, error);
    if (r < 0)
        return r;

    CLEANUP(search_done)
    Search search = {
        .binary = binary, .debug = debug, .file = path_simplify("", file), .line = line, .places = places};
    if (!search.file)
        return error_no_memory(error);
    search.nearest = nearest_start(basename(file));
    r = search_units(&search, dwarf, error);
    return r < 0 || places->count > 0 ? r : explain(&search, file, error);
}
