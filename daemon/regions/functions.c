#include "daemon/regions/functions.h"

#include <string.h>

#include "daemon/regions/code/exits.h"
#include "daemon/regions/debug-file.h"
#include "daemon/regions/symbol-name.h"

#define USE_A_PAIR "use a pair of lines or of USDT probes"

typedef struct Search {
    const Binary *binary;
    const char *name;
    Places entries; /* with addresses for offsets */
    Nearest nearest;
    /* What else has the name. */
    bool is_indirect;
    bool is_imported;
    bool is_data;
    bool is_entry_point;
    bool is_inlined;
} Search;

static void collect(void *userdata, const char *name, const GElf_Sym *symbol) {
    Search *search = userdata;
    if (!symbol_matches(name, search->name))
        return;

    const int type = GELF_ST_TYPE(symbol->st_info);
    uint64_t offset = 0;
    if (symbol->st_shndx == SHN_UNDEF)
        search->is_imported = true;
    else if (type == STT_GNU_IFUNC)
        search->is_indirect = true;
    else if (type != STT_FUNC)
        search->is_data |= type != STT_FILE;
    else if (symbol->st_value == search->binary->header.e_entry && strcmp(name, "_start") == 0)
        search->is_entry_point = true;
    else if (binary_offset(search->binary, symbol->st_value, SHF_EXECINSTR, &offset))
        places_add(&search->entries, (Place){.offset = symbol->st_value});
}

static void suggest(void *userdata, const char *name, const GElf_Sym *symbol) {
    Search *search = userdata;
    if (symbol->st_shndx == SHN_UNDEF || GELF_ST_TYPE(symbol->st_info) != STT_FUNC)
        return;
    /* The versions of an indirect function have its name inside theirs: __strlen_avx2. */
    if (!search->is_indirect || (strstr(name, search->name) && name[0] == '_' && !strstr(name, "_chk")))
        symbol_suggest(name, &search->nearest);
}

static int note_inlined(Dwarf_Die *function, void *context) {
    Search *search = context;
    const char *name = dwarf_diename(function);
    search->is_inlined = name && strcmp(name, search->name) == 0 && dwarf_func_inline(function) > 0;
    return search->is_inlined ? DWARF_CB_ABORT : DWARF_CB_OK;
}

static void look_for_inlined(const Binary *file, Search *search) {
    CLEANUP(dwarf_endp) Dwarf *dwarf = NULL;
    if (binary_open_dwarf(file, &dwarf, NULL) < 0)
        return;

    Dwarf_CU *unit = NULL;
    Dwarf_Die root;
    while (!search->is_inlined && dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &root, NULL) == 0)
        dwarf_getfuncs(&root, note_inlined, search, 0);
}

/* `no_symbols` says why a stripped binary's debug file is not there; NULL if nothing is missing. */
static int explain(Search *search, const Binary *debug, const char *no_symbols, Error *error) {
    const char *path = search->binary->path;
    const char *name = search->name;
    if (search->is_entry_point)
        return bad_region(error, "'%.100s' is where the program starts, and has no return; use 'main'", name);
    if (search->is_imported && !search->is_indirect)
        return bad_region(
            error, "%.200s only calls '%.100s'; name the library that has it, as in libc:malloc", path, name);

    binary_visit_symbols(search->binary, suggest, search);
    binary_visit_symbols(debug, suggest, search);
    const char *hint = nearest_hints(&search->nearest);
    if (search->is_indirect)
        return bad_region(
            error,
            "'%.100s' only picks one of several versions when %.200s is loaded; name the version "
            "that this CPU runs, which 'perf top' shows%s",
            name, path, hint);
    if (search->is_data)
        return bad_region(error, "'%.100s' in %.200s is not a function%s", name, path, hint);
    if (no_symbols)
        return bad_region(error, "%.200s exports no function '%.100s'%s. It is stripped, and %s", path, name,
                          hint, no_symbols);

    look_for_inlined(debug ?: search->binary, search);
    if (search->is_inlined)
        return bad_region(error,
                          "'%.100s' is inlined wherever %.200s calls it; mark it noinline, or " USE_A_PAIR,
                          name, path);
    return bad_region(error, "%.200s has no function '%.100s'%s. 'nm -C' lists those that it has.", path,
                      name, hint);
}

int functions_find(const Binary *binary, const char *name, Region *region, Error *error) {
    CLEANUP(binary_freep) Binary *debug = NULL;
    Error why = {0};
    const bool lacks_symbols =
        !binary_section(binary, ".symtab", NULL) && debug_file_open(binary, &debug, &why) < 0;

    Search search = {.binary = binary, .name = name, .nearest = nearest_start(name)};
    binary_visit_symbols(binary, collect, &search);
    /* What a library exports is what its users mean, rather than a static function of the same name. */
    if (search.entries.count == 0)
        binary_visit_symbols(debug, collect, &search);
    if (search.entries.count == 0 || search.is_indirect)
        return explain(&search, debug, lacks_symbols ? why.message : NULL, error);

    int r = 0;
    region->begin.overflowed = search.entries.overflowed;
    for (size_t i = 0; r == 0 && i < search.entries.count; i++)
        r = exits_find(binary, debug, search.entries.items[i].offset, region, error);
    if (r == 0 && region->end.count == 0)
        return bad_region(
            error,
            "'%.100s' never returns, or only through a jump into another file or through a pointer; "
            "name its caller or its callee",
            name);
    return r;
}
