#include "daemon/regions/debug-file.h"

#include <elfutils/libdwelf.h>
#include <libgen.h>
#include <string.h>
#include <zlib.h>

#include "daemon/regions/places.h"
#include "lib/util/buffer.h"
#include "lib/util/list.h"

#define DEBUG_FOLDER "/usr/lib/debug"
#define BUILD_ID_MAX 64

/* What a binary says of its debug file. */
typedef struct Wanted {
    const uint8_t *build_id;
    size_t build_id_size; /* 0 when it has none */
    const char *link;     /* NULL when it has none */
    GElf_Word link_crc;
} Wanted;

static Wanted wanted_by(const Binary *binary) {
    const void *id = NULL;
    const ssize_t size = dwelf_elf_gnu_build_id(binary->elf, &id);
    Wanted wanted = {.build_id = id, .build_id_size = size >= 2 && size <= BUILD_ID_MAX ? (size_t)size : 0};
    wanted.link = dwelf_elf_gnu_debuglink(binary->elf, &wanted.link_crc);
    if (wanted.link && strchr(wanted.link, '/')) /* a file's name, never a way out of the folder */
        wanted.link = NULL;
    return wanted;
}

static uint32_t file_crc(int fd) {
    uint8_t chunk[16 * 1024];
    uLong crc = 0;
    off_t position = 0;
    for (ssize_t length = 0; (length = pread(fd, chunk, sizeof(chunk), position)) > 0; position += length)
        crc = crc32(crc, chunk, (uInt)length);
    return (uint32_t)crc;
}

/* The addresses of another build would put breakpoints in the middle of instructions. */
static bool is_same_build(const Wanted *wanted, const Binary *candidate) {
    if (wanted->build_id_size == 0)
        return file_crc(candidate->fd) == wanted->link_crc;
    const Wanted own = wanted_by(candidate);
    return own.build_id_size == wanted->build_id_size &&
           memcmp(own.build_id, wanted->build_id, own.build_id_size) == 0;
}

/* The length of "/proc/PID/root" in a path that reaches into a container that way; else 0. */
static int root_length(const char *path) {
    int length = 0;
    sscanf(path, "/proc/%*[0-9]/root/%n", &length);
    return MAX(length - 1, 0);
}

static int add_place(StringList *places, Buffer *path) {
    const int r = path->failed ? -ENOMEM : string_list_add(places, path->data);
    buffer_clear(path);
    return r;
}

static int add_build_id_place(StringList *places, const char *root, const Wanted *wanted) {
    CLEANUP(buffer_done) Buffer path = {0};
    buffer_printf(&path, "%s" DEBUG_FOLDER "/.build-id/%02x/", root, wanted->build_id[0]);
    for (size_t i = 1; i < wanted->build_id_size; i++)
        buffer_printf(&path, "%02x", wanted->build_id[i]);
    buffer_add(&path, ".debug");
    return add_place(places, &path);
}

static int add_link_places(StringList *places, const char *root, const char *binary_path, const char *link) {
    static const struct {
        const char *before;
        const char *after;
    } around_folder[] = {{"", "/"}, {"", "/.debug/"}, {DEBUG_FOLDER, "/"}};

    /* realpath() would lead out of a container's tree. */
    AUTO_FREE char *real = (*root ? NULL : realpath(binary_path, NULL)) ?: strdup(binary_path + strlen(root));
    if (!real)
        return -ENOMEM;

    CLEANUP(buffer_done) Buffer path = {0};
    const char *folder = dirname(real);
    for (size_t i = 0; i < ARRAY_SIZE(around_folder); i++) {
        buffer_printf(&path, "%s%s%s%s%s", root, around_folder[i].before, folder, around_folder[i].after,
                      link);
        if (add_place(places, &path) < 0)
            return -ENOMEM;
    }
    return 0;
}

static int list_places(const Binary *binary, const Wanted *wanted, StringList *places) {
    AUTO_FREE char *root = strndup(binary->path, (size_t)root_length(binary->path));
    if (!root || (wanted->link && add_link_places(places, root, binary->path, wanted->link) < 0))
        return -ENOMEM;
    if (wanted->build_id_size == 0)
        return 0;
    if (*root && add_build_id_place(places, root, wanted) < 0)
        return -ENOMEM;
    return add_build_id_place(places, "", wanted);
}

int debug_file_open(const Binary *binary, Binary **ret, Error *error) {
    const Wanted wanted = wanted_by(binary);
    CLEANUP(string_list_done) StringList places = {0};
    if (list_places(binary, &wanted, &places) < 0)
        return error_no_memory(error);

    const char *stale = NULL;
    for (size_t i = 0; i < places.count; i++) {
        CLEANUP(binary_freep) Binary *candidate = NULL;
        /* A link may carry the binary's own name, meaning the one in .debug/. */
        if (binary_open(places.items[i], &candidate, NULL) < 0 || wanted_by(candidate).link)
            continue;
        if (is_same_build(&wanted, candidate)) {
            *ret = TAKE_PTR(candidate);
            return 0;
        }
        stale = places.items[i];
    }

    if (stale)
        return bad_region(
            error, "the debug file '%.200s' is from another build; install the one that matches", stale);
    if (places.count == 0)
        return bad_region(error, "it names no debug file; build it with -g, and do not strip it");
    return bad_region(error,
                      "its debug file is missing (looked for %.200s%s%.200s); install its debug package, or "
                      "build it with -g",
                      places.items[0], places.count > 1 ? " and " : "",
                      places.count > 1 ? places.items[places.count - 1] : "");
}
