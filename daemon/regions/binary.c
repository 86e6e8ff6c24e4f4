#include "daemon/regions/binary.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "daemon/regions/places.h"

#if defined(__x86_64__)
#define NATIVE_MACHINE EM_X86_64
#define COMPAT_MACHINE EM_386
#else
#define NATIVE_MACHINE EM_AARCH64
#define COMPAT_MACHINE EM_AARCH64 /* arm64's uprobes do not follow 32-bit code */
#endif

static int cannot_open(const char *path, int errnum, Error *error) {
    /* A service has its own /tmp and may not see /home, which surprises whoever can see the file. */
    const bool maybe_hidden = errnum == ENOENT || errnum == EACCES;
    return bad_region(error, "cannot open '%.300s': %s%s", path, strerror(errnum),
                      maybe_hidden ? ". The path must be one that pmusysd can read." : "");
}

static int not_elf(const Binary *binary, Error *error) {
    char start[2] = {0};
    const bool is_script = pread(binary->fd, start, sizeof(start), 0) == 2 && memcmp(start, "#!", 2) == 0;
    return bad_region(error, "'%.300s' is not an ELF file%s", binary->path,
                      is_script ? " but a script; name the program that it runs"
                                : "; name a compiled program or a shared library");
}

int binary_open(const char *path, Binary **ret, Error *error) {
    /* Merely opening a device or a FIFO has effects. */
    struct stat status;
    if (stat(path, &status) < 0)
        return cannot_open(path, errno, error);
    if (!S_ISREG(status.st_mode))
        return bad_region(
            error, "'%.300s' is not an ELF file, nor any regular file; name a program or library", path);

    CLEANUP(binary_freep) Binary *binary = calloc(1, sizeof(*binary));
    if (!binary)
        return error_no_memory(error);
    binary->fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    if (binary->fd < 0)
        return cannot_open(path, errno, error);
    binary->path = strdup(path);
    if (!binary->path)
        return error_no_memory(error);

    /* Read, not mapped: a file that a linker is rewriting must not kill the daemon with SIGBUS. */
    elf_version(EV_CURRENT);
    binary->elf = elf_begin(binary->fd, ELF_C_READ, NULL);
    if (!binary->elf || elf_kind(binary->elf) != ELF_K_ELF || !gelf_getehdr(binary->elf, &binary->header))
        return not_elf(binary, error);
    *ret = TAKE_PTR(binary);
    return 0;
}

void binary_free(Binary *binary) {
    if (!binary)
        return;
    elf_end(binary->elf);
    closep(&binary->fd);
    free(binary->path);
    free(binary);
}

bool binary_is_native(const Binary *binary) {
    return binary->header.e_machine == NATIVE_MACHINE && gelf_getclass(binary->elf) == ELFCLASS64;
}

int binary_check_runnable(const Binary *binary, Error *error) {
    const int machine = binary->header.e_machine;
    if (binary->header.e_type != ET_EXEC && binary->header.e_type != ET_DYN)
        return bad_region(error, "'%.300s' is an object or core file; name a linked program or library",
                          binary->path);
    if (machine != NATIVE_MACHINE && machine != COMPAT_MACHINE)
        return bad_region(error, "'%.300s' is built for %s, in which this machine cannot place probes",
                          binary->path, dwelf_elf_e_machine_string(machine) ?: "an unknown architecture");
    if (!elf_nextscn(binary->elf, NULL))
        return bad_region(error,
                          "'%.300s' has no section table: it is cut short or packed; use an intact copy",
                          binary->path);

    GElf_Shdr text;
    if (binary_section(binary, ".text", &text) && text.sh_type == SHT_NOBITS)
        return bad_region(error, "'%.300s' holds debug information but no code; name the program itself",
                          binary->path);
    return 0;
}

static const char *section_name(const Binary *binary, Elf_Scn *section) {
    size_t names = 0;
    GElf_Shdr header;
    if (elf_getshdrstrndx(binary->elf, &names) < 0 || !gelf_getshdr(section, &header))
        return "";
    return elf_strptr(binary->elf, names, header.sh_name) ?: "";
}

/* libdw 0.188 reads on past the end of a string section that lacks its last NUL. */
static bool strings_are_ended(const Binary *binary) {
    for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->elf, section));) {
        const char *name = section_name(binary, section);
        const Elf_Data *data = strstr(name, "debug_") && strstr(name, "_str") && !strstr(name, "_offsets")
                                   ? elf_getdata(section, NULL)
                                   : NULL;
        if (data && data->d_buf && data->d_size > 0 && ((const char *)data->d_buf)[data->d_size - 1] != '\0')
            return false;
    }
    return true;
}

int binary_open_dwarf(const Binary *binary, Dwarf **ret, Error *error) {
    CLEANUP(dwarf_endp) Dwarf *dwarf = dwarf_begin_elf(binary->elf, DWARF_C_READ, NULL);
    if (!dwarf || !strings_are_ended(binary))
        return bad_region(error, "cannot read the debug information in %.300s: %s; build it with -g",
                          binary->path, dwarf ? "it is damaged" : dwarf_errmsg(-1));
    *ret = TAKE_PTR(dwarf);
    return 0;
}

Elf_Scn *binary_section(const Binary *binary, const char *name, GElf_Shdr *ret_header) {
    for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->elf, section));)
        if (strcmp(section_name(binary, section), name) == 0 &&
            (!ret_header || gelf_getshdr(section, ret_header)))
            return section;
    return NULL;
}

/* Sections, not segments: an executable segment may also hold headers and constants, and a breakpoint
 * among those would corrupt the program. */
bool binary_offset(const Binary *binary, uint64_t address, uint64_t section_flag, uint64_t *ret) {
    const uint64_t flags = section_flag | SHF_ALLOC;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->elf, section));) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) && header.sh_type != SHT_NOBITS &&
            (header.sh_flags & flags) == flags && address >= header.sh_addr &&
            address - header.sh_addr < header.sh_size) {
            *ret = header.sh_offset + (address - header.sh_addr);
            return true;
        }
    }
    return false;
}

void binary_visit_symbols(const Binary *binary, SymbolVisitor *visit, void *userdata) {
    for (Elf_Scn *section = NULL; binary && (section = elf_nextscn(binary->elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
            continue;

        Elf_Data *data = elf_getdata(section, NULL);
        GElf_Sym symbol;
        for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
            const char *name = elf_strptr(binary->elf, header.sh_link, symbol.st_name);
            if (name && *name)
                visit(userdata, name, &symbol);
        }
    }
}

bool binary_is_go(const Binary *binary) {
    return binary_section(binary, ".go.buildinfo", NULL) || binary_section(binary, ".note.go.buildid", NULL);
}

bool binary_is_same_file(const Binary *a, const Binary *b) {
    struct stat first;
    struct stat second;
    return fstat(a->fd, &first) == 0 && fstat(b->fd, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}
