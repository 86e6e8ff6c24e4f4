#include "daemon/bpf/programs.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <string.h>

#include "daemon/regions/places.h"
#include "lib/util/nearest.h"
#include "lib/util/parse.h"
#include "lib/util/text.h"

typedef struct btf Btf;
DEFINE_CLEANUP(Btf, btf__free)

int program_describe(int fd, Program *ret) {
    struct bpf_func_info first = {0};
    struct bpf_prog_info info = {
        .nr_func_info = 1, .func_info_rec_size = sizeof(first), .func_info = (uintptr_t)&first};
    uint32_t size = sizeof(info);

    const int r = bpf_obj_get_info_by_fd(fd, &info, &size);
    if (r < 0)
        return r;
    CLEANUP(btf__freep)
    Btf *btf = info.btf_id && info.nr_func_info > 0 ? btf__load_from_kernel_by_id(info.btf_id) : NULL;
    const struct btf_type *function = btf ? btf__type_by_id(btf, first.type_id) : NULL;

    *ret = (Program){.id = info.id, .type = info.type};
    snprintf(ret->name, sizeof(ret->name), "%s",
             function ? btf__name_by_offset(btf, function->name_off) : info.name);
    if (!function)
        ret->obstacle = "it was loaded without BTF; compile it with -g";
    else if (info.jited_prog_len == 0)
        ret->obstacle = "it is not compiled to machine code; set net.core.bpf_jit_enable";
    return 0;
}

/* Returns the descriptor of the program after `*id`, or -ENOENT after the last. */
static int open_next(uint32_t *id, Program *ret) {
    for (;;) {
        const int r = bpf_prog_get_next_id(*id, id);
        if (r < 0)
            return r;
        AUTO_CLOSE int fd = bpf_prog_get_fd_by_id(*id);
        if (fd >= 0 && program_describe(fd, ret) == 0)
            return TAKE_FD(fd);
    }
}

static int cannot_list(int errnum, Error *error) {
    return error_set(error, errnum, errnum == EPERM ? "not-permitted" : "no-resources",
                     "cannot list the BPF programs: %s. That takes root", strerror(errnum));
}

/* bpftool shows the first 15 characters of some names. */
static bool goes_by(const Program *program, const char *name) {
    return strcmp(program->name, name) == 0 ||
           (strlen(name) == BPF_OBJ_NAME_LEN - 1 && text_after_prefix(program->name, name));
}

static int open_by_name(const char *name, Error *error) {
    Nearest nearest = nearest_start(name);
    AUTO_CLOSE int found = -1;
    uint32_t found_id = 0;
    Program program;

    for (uint32_t id = 0;;) {
        AUTO_CLOSE int fd = open_next(&id, &program);
        if (fd == -ENOENT)
            break;
        if (fd < 0)
            return cannot_list(-fd, error);
        nearest_offer(&nearest, program.name);
        if (!goes_by(&program, name))
            continue;
        if (found >= 0)
            return bad_region(error, "the BPF programs %u and %u are both named '%.100s'; give an id",
                              found_id, id, name);
        found = TAKE_FD(fd);
        found_id = id;
    }
    return found >= 0
               ? TAKE_FD(found)
               : bad_region(error, "no loaded BPF program is named '%.100s'%s. See 'pmusys list programs'",
                            name, nearest_hint(&nearest));
}

/* A pin may be of a map or a link too. */
static bool is_program(int fd) {
    char path[64];
    char target[32] = "";

    snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
    return readlink(path, target, sizeof(target) - 1) > 0 && strstr(target, "bpf-prog");
}

int program_open(const char *text, Program *ret, Error *error) {
    LIBBPF_OPTS(bpf_obj_get_opts, to_read, .file_flags = BPF_F_RDONLY);
    uint64_t id = 0;
    const bool is_id = parse_uint(text, 0, UINT32_MAX, &id, NULL) == 0;

    AUTO_CLOSE int fd = is_id            ? bpf_prog_get_fd_by_id((uint32_t)id)
                        : text[0] == '/' ? bpf_obj_get_opts(text, &to_read)
                                         : open_by_name(text, error);
    if (fd < 0 && !is_id && text[0] != '/')
        return fd;
    if (fd < 0 || !is_program(fd) || program_describe(fd, ret) < 0)
        return bad_region(error, "cannot open the BPF program '%.200s': %s. See 'pmusys list programs'", text,
                          fd < 0 ? strerror(-fd) : "it is no program");
    if (ret->obstacle)
        return bad_region(error, "cannot measure the BPF program '%.200s': %s", text, ret->obstacle);
    return TAKE_FD(fd);
}

int programs_write(const char *word, JsonWriter *writer, Error *error) {
    Program program;

    jw_object_begin(writer, NULL);
    jw_array_begin(writer, "programs");
    for (uint32_t id = 0;;) {
        AUTO_CLOSE const int fd = open_next(&id, &program);
        if (fd == -ENOENT)
            break;
        if (fd < 0)
            return cannot_list(-fd, error);
        const char *type = libbpf_bpf_prog_type_str(program.type) ?: "unknown";
        if (word && !strcasestr(program.name, word) && !strcasestr(type, word))
            continue;

        jw_object_begin(writer, NULL);
        jw_uint(writer, "id", id);
        jw_string(writer, "name", program.name);
        jw_string(writer, "type", type);
        if (program.obstacle)
            jw_string(writer, "reason", program.obstacle);
        jw_object_end(writer);
    }
    jw_array_end(writer);
    jw_object_end(writer);
    return writer->buffer->failed ? error_no_memory(error) : 0;
}
