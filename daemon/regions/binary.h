#pragma once

#include <elfutils/libdw.h>
#include <gelf.h>
#include <stdbool.h>
#include <stdint.h>

#include "lib/util/error.h"

/* An open ELF file: a program, a library, or the debug file of one. */
typedef struct Binary {
    char *path;
    int fd;
    Elf *elf;
    GElf_Ehdr header;
} Binary;

/* Fails with "bad-region". */
int binary_open(const char *path, Binary **ret, Error *error);
void binary_free(Binary *binary);
DEFINE_CLEANUP(Binary, binary_free)

/* Whether it is for this build's architecture, and 64-bit. */
bool binary_is_native(const Binary *binary);
/* Fails unless it is a program or library whose code this machine's uprobes can follow. */
int binary_check_runnable(const Binary *binary, Error *error);

/* The result is to be ended before the binary is freed. */
int binary_open_dwarf(const Binary *binary, Dwarf **ret, Error *error);
DEFINE_CLEANUP(Dwarf, dwarf_end)

/* NULL when there is none of that name. `ret_header` may be NULL. */
Elf_Scn *binary_section(const Binary *binary, const char *name, GElf_Shdr *ret_header);
/* Where an address is in the file. False unless it is in a section with the flag, such as SHF_EXECINSTR. */
bool binary_offset(const Binary *binary, uint64_t address, uint64_t section_flag, uint64_t *ret);

typedef void SymbolVisitor(void *userdata, const char *name, const GElf_Sym *symbol);
/* Those with a name, of both tables. */
void binary_visit_symbols(const Binary *binary, SymbolVisitor *visit, void *userdata);
bool binary_is_go(const Binary *binary);
bool binary_is_same_file(const Binary *a, const Binary *b);
