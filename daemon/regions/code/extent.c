/* Where the code around an address starts and ends. */

#include <string.h>

#include "daemon/regions/code/code.h"

/* The head of an entry of .eh_frame as every compiler here writes it, with 32-bit relative addresses. */
typedef struct __attribute__((packed)) FrameEntry {
    uint32_t length;
    uint32_t common; /* 0 in an entry that describes no code */
    int32_t start;
    uint32_t size;
    uint8_t augmentation_length;
} FrameEntry;

static bool find_frame_entry(const Binary *binary, uint64_t address, Code *ret) {
    GElf_Shdr header;
    Elf_Scn *section = binary_section(binary, ".eh_frame", &header);
    const Elf_Data *data = section ? elf_rawdata(section, NULL) : NULL;
    FrameEntry entry;

    for (size_t at = 0; data && data->d_buf && at + sizeof(entry) <= data->d_size;
         at += sizeof(entry.length) + entry.length) {
        memcpy(&entry, (const char *)data->d_buf + at, sizeof(entry));
        const uint64_t start =
            header.sh_addr + at + offsetof(FrameEntry, start) + (uint64_t)(int64_t)entry.start;
        if (entry.length > 0 && entry.common != 0 && address - start < entry.size) {
            *ret = (Code){
                .start = start, .end = start + entry.size, .has_handlers = entry.augmentation_length > 0};
            return true;
        }
    }
    return false;
}

typedef struct Search {
    uint64_t address;
    Code *code;
    bool is_found;
} Search;

static void try_symbol(void *userdata, UNUSED const char *name, const GElf_Sym *symbol) {
    Search *search = userdata;

    if (!search->is_found && GELF_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_shndx != SHN_UNDEF &&
        search->address - symbol->st_value < symbol->st_size) {
        search->code->start = symbol->st_value;
        search->code->end = symbol->st_value + symbol->st_size;
        search->is_found = true;
    }
}

bool code_find_extent(const Binary *binary, const Binary *debug, uint64_t address, Code *ret) {
    Search search = {.address = address, .code = ret};

    *ret = (Code){0};
    const bool has_entry = find_frame_entry(binary, address, ret);
    binary_visit_symbols(binary, try_symbol, &search);
    if (debug && !search.is_found)
        binary_visit_symbols(debug, try_symbol, &search);
    /* After a recover(), Go resumes at code of that kind. */
    ret->has_handlers |= !has_entry && binary_is_go(binary);
    return has_entry || search.is_found;
}
