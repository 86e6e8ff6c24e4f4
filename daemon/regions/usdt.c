#include "daemon/regions/usdt.h"

#include <string.h>

#include "lib/util/nearest.h"

#define NOTE_OWNER "stapsdt"
#define NOTE_TYPE 3

/* A note's body is three addresses, then the provider, the name and the arguments as strings. */
typedef struct Note {
    uint64_t address;
    uint64_t base; /* of the section .stapsdt.base when the note was written */
    uint64_t semaphore;
    const char *provider;
    const char *probe;
} Note;

static bool read_note(const char *body, size_t size, size_t address_size, Note *ret) {
    Note note = {0};
    uint64_t *const addresses[] = {&note.address, &note.base, &note.semaphore};
    const char *end = body + size;
    if (size < ARRAY_SIZE(addresses) * address_size)
        return false;
    for (size_t i = 0; i < ARRAY_SIZE(addresses); i++, body += address_size)
        memcpy(addresses[i], body, address_size); /* both architectures are little-endian */

    const char *provider_end = memchr(body, '\0', (size_t)(end - body));
    if (!provider_end || !memchr(provider_end + 1, '\0', (size_t)(end - provider_end - 1)))
        return false;
    note.provider = body;
    note.probe = provider_end + 1;
    *ret = note;
    return true;
}

/* Moves `*position` past the next probe. */
static bool next_note(const Binary *binary, Elf_Data *data, size_t *position, Note *ret) {
    const size_t address_size = gelf_getclass(binary->elf) == ELFCLASS64 ? 8 : 4;
    GElf_Nhdr header;
    size_t owner = 0;
    size_t body = 0;
    while (data && (*position = gelf_getnote(data, *position, &header, &owner, &body)) > 0) {
        const char *bytes = data->d_buf;
        if (header.n_type == NOTE_TYPE && header.n_namesz == sizeof(NOTE_OWNER) &&
            memcmp(bytes + owner, NOTE_OWNER, sizeof(NOTE_OWNER)) == 0 &&
            read_note(bytes + body, header.n_descsz, address_size, ret))
            return true;
    }
    return false;
}

/* DTrace and SystemTap write "query__start" as "query-start". */
static bool probe_matches(const char *probe, const char *typed) {
    for (; *typed; typed++, probe++) {
        if (*typed == '-' && probe[0] == '_' && probe[1] == '_')
            probe++;
        else if (*typed != *probe)
            return false;
    }
    return *probe == '\0';
}

static int add_site(const Binary *binary, const Note *note, Places *places, Error *error) {
    /* Tools that move a linked file's sections leave its notes as they were. */
    GElf_Shdr base;
    const uint64_t shift =
        note->base != 0 && binary_section(binary, ".stapsdt.base", &base) ? base.sh_addr - note->base : 0;

    Place place = {0};
    if (!binary_offset(binary, note->address + shift, SHF_EXECINSTR, &place.offset))
        return 0; /* in a function that the linker dropped */
    if (note->semaphore != 0 &&
        !binary_offset(binary, note->semaphore + shift, SHF_WRITE, &place.semaphore_offset))
        return bad_region(error,
                          "the semaphore of usdt:%.100s:%.100s is not stored in %.200s, so the kernel cannot "
                          "raise it; define it in the section \".probes\"",
                          note->provider, note->probe, binary->path);
    places_add(places, place);
    return 0;
}

int usdt_find(const Binary *binary, const char *provider, const char *probe, Places *places, Error *error) {
    Elf_Scn *section = binary_section(binary, ".note.stapsdt", NULL);
    if (!section)
        return bad_region(error, "%.300s has no USDT probes; add them with DTRACE_PROBE from <sys/sdt.h>",
                          binary->path);

    char wanted[NEAREST_MAX_LENGTH + 1];
    snprintf(wanted, sizeof(wanted), "%s:%s", provider, probe);
    Nearest nearest = nearest_start(wanted);

    Elf_Data *data = elf_getdata(section, NULL);
    Note note;
    for (size_t position = 0; next_note(binary, data, &position, &note);) {
        if (strcmp(note.provider, provider) == 0 && probe_matches(note.probe, probe)) {
            const int r = add_site(binary, &note, places, error);
            if (r < 0)
                return r;
            continue;
        }
        char other[sizeof(wanted)];
        snprintf(other, sizeof(other), "%s:%s", note.provider, note.probe);
        nearest_offer(&nearest, other);
    }

    if (places->count == 0)
        return bad_region(error, "%.300s has no USDT probe '%s'%s. 'readelf -n' lists those that it has.",
                          binary->path, wanted, nearest_hints(&nearest));
    return 0;
}
