#include "daemon/regions/functions.h"

#include <string.h>

#include "daemon/regions/debug-file.h"
#include "daemon/regions/symbol-name.h"

#define USE_A_PAIR "use a pair of lines or of USDT probes"

typedef struct Search {
    const Binary *binary;
    const char *name;
    Places *places;
    bool may_throw;
    Nearest nearest;
    /* What else has the name. */
    bool is_indirect;
    bool is_imported;
    bool is_data;
    bool is_entry_point;
    bool is_inlined;
} Search;

typedef void SymbolVisitor(Search *search, const char *name, const GElf_Sym *symbol);

static void visit_symbols(const Binary *file, SymbolVisitor *visit, Search *search) {
    for (Elf_Scn *section = NULL; file && (section = elf_nextscn(file->elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
            continue;

        Elf_Data *data = elf_getdata(section, NULL);
        GElf_Sym symbol;
        for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
            const char *name = elf_strptr(file->elf, header.sh_link, symbol.st_name);
            if (name && *name)
                visit(search, name, &symbol);
        }
    }
}

static void collect(Search *search, const char *name, const GElf_Sym *symbol) {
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
        places_add(search->places, (Place){.offset = offset});
    search->may_throw |= offset != 0 && symbol_is_mangled(name);
}

static void suggest(Search *search, const char *name, const GElf_Sym *symbol) {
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

    visit_symbols(search->binary, suggest, search);
    visit_symbols(debug, suggest, search);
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

/* A return probe swaps the return address on the stack for its own, which some code does not survive. */
static int check_return_probe(const Binary *binary, const char *name, Error *error) {
    static const char *const use_return_address[] = {
        "setjmp", "sigsetjmp", "vfork", "getcontext", "swapcontext", "dlopen", "dlmopen", "dlsym", "dlvsym",
    };

    if (binary_section(binary, ".go.buildinfo", NULL) || binary_section(binary, ".note.go.buildid", NULL))
        return bad_region(error, "%.200s is a Go program, which a probe on a return would crash; " USE_A_PAIR,
                          binary->path);
    for (size_t i = 0; i < ARRAY_SIZE(use_return_address); i++)
        if (strcmp(name + strspn(name, "_"), use_return_address[i]) == 0)
            return bad_region(error,
                              "'%s' uses its return address, which a probe would change; " USE_A_PAIR
                              " around the call",
                              use_return_address[i]);
    return 0;
}

int functions_find(const Binary *binary, const char *name, Places *places, bool *ret_may_throw,
                   Error *error) {
    const int r = check_return_probe(binary, name, error);
    if (r < 0)
        return r;

    CLEANUP(binary_freep) Binary *debug = NULL;
    Error why = {0};
    const bool lacks_symbols =
        !binary_section(binary, ".symtab", NULL) && debug_file_open(binary, &debug, &why) < 0;

    Search search = {.binary = binary, .name = name, .places = places, .nearest = nearest_start(name)};
    visit_symbols(binary, collect, &search);
    /* What a library exports is what its users mean, rather than a static function of the same name. */
    if (places->count == 0)
        visit_symbols(debug, collect, &search);
    if (places->count == 0 || search.is_indirect)
        return explain(&search, debug, lacks_symbols ? why.message : NULL, error);
    *ret_may_throw = search.may_throw;
    return 0;
}
