#include "daemon/bpf/attachment.h"

#include <fcntl.h>
#include <string.h>

#include "daemon/bpf/programs.h"
#include "daemon/bpf/skeleton.h"

/* A uprobe goes into every process that maps the file: the kernel cannot follow descendants. The probe
 * looks at the scope. */
#define EVERY_PROCESS (-1)

struct Attachment {
    Probe *probe;
    unsigned number;
    struct probe_bpf *copy; /* of the probe, with the programs around a BPF program */
    struct bpf_link *links[2 * PLACES_MAX];
    size_t n_links;
};

static int keep_link(Attachment *attachment, struct bpf_link *link) {
    if (!link)
        return -errno;
    attachment->links[attachment->n_links++] = link;
    return 0;
}

static int attach_kernel(Attachment *attachment, const struct bpf_program *program, const Region *region,
                         bool at_return) {
    LIBBPF_OPTS(bpf_kprobe_opts, options, .bpf_cookie = PLACE_COOKIE(attachment->number, TRAP_KPROBE, 0),
                .retprobe = at_return);
    return keep_link(attachment, bpf_program__attach_kprobe_opts(program, region->function, &options));
}

/* Through its descriptor, so that it is the very file that was read, whatever its path holds. */
static int attach_uprobes(Attachment *attachment, const struct bpf_program *program, int fd,
                          const Places *places) {
    char path[64];
    int r = 0;

    snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
    for (const Place *place = places->items; r == 0 && place < places->items + places->count; place++) {
        LIBBPF_OPTS(bpf_uprobe_opts, options,
                    .bpf_cookie = PLACE_COOKIE(attachment->number, place->trap, (unsigned)place->leaves),
                    .ref_ctr_offset = place->semaphore_offset);
        r = keep_link(attachment,
                      bpf_program__attach_uprobe_opts(program, EVERY_PROCESS, path, place->offset, &options));
    }
    return r;
}

static int attach_to_program(Attachment *attachment, const Region *region, Error *error) {
    const int nothing = bpf_program__fd(attachment->probe->bpf->progs.pmusys_nothing);
    Program program = {0};

    AUTO_CLOSE const int fd = region->function ? program_open(region->function, &program, error)
                                               : fcntl(nothing, F_DUPFD_CLOEXEC, 0);
    if (fd < 0 || (!region->function && program_describe(fd, &program) < 0))
        return region->function ? fd : probe_error(error, errno, "measure the probe's own cost");
    if (region->function && strncmp(program.name, "pmusys_", strlen("pmusys_")) == 0)
        return bad_region(error, "pmusys cannot measure its own programs");

    int r = skeleton_load_around(attachment->probe, fd, program.name, attachment->number, &attachment->copy);
    if (r == 0)
        r = keep_link(attachment, bpf_program__attach_trace(attachment->copy->progs.pmusys_ran));
    if (r == 0)
        r = keep_link(attachment, bpf_program__attach_trace(attachment->copy->progs.pmusys_run));
    if (r == 0)
        return 0;
    return bad_region(error, "the kernel refuses fentry and fexit on %s: %s. %s",
                      region->function ? program.name : "BPF programs", strerror(-r),
                      program.type == BPF_PROG_TYPE_TRACING
                          ? "Before Linux 6.8 it has none for a program that is itself of the type tracing"
                          : "They take a kernel that has BPF trampolines, and lets this user attach them");
}

/* The ends first, so that no pass begins that cannot end. */
static int attach(Attachment *attachment, const Region *region, Error *error) {
    const bool in_kernel = region->kind == REGION_KERNEL;

    if (region->kind == REGION_PROGRAM)
        return attach_to_program(attachment, region, error);
    int r = skeleton_load_traps(attachment->probe);
    if (r < 0)
        return probe_error(error, -r, "load the programs for regions");

    const struct bpf_program *begin = attachment->probe->traps->progs.pmusys_begin;
    const struct bpf_program *end = attachment->probe->traps->progs.pmusys_end;
    r = in_kernel ? attach_kernel(attachment, end, region, true)
                  : attach_uprobes(attachment, end, region->fd, &region->end);
    if (r == 0)
        r = in_kernel ? attach_kernel(attachment, begin, region, false)
                      : attach_uprobes(attachment, begin, region->fd, &region->begin);
    if (r == -EMFILE || r == -ENOMEM)
        return probe_error(error, -r, "attach a region");
    return r == 0 ? 0
                  : bad_region(error, "the kernel refuses a probe in %s: %s",
                               in_kernel ? region->function : region->path, strerror(-r));
}

static int create(Probe *probe, unsigned number, RegionConfig own, const Region *region, Attachment **ret,
                  Error *error) {
    CLEANUP(attachment_freep) Attachment *attachment = malloc(sizeof(Attachment));
    if (!attachment)
        return error_no_memory(error);
    *attachment = (Attachment){.probe = probe, .number = number};

    own.is_function = region->kind != REGION_PAIR;
    own.is_kernel = region->kind == REGION_KERNEL || region->kind == REGION_PROGRAM;
    own.is_go = region->is_go;
    own.loops_to_entry = region->loops_to_entry;
    probe->config->regions[number] = own;
    memcpy(probe->region_names[number], region->name, sizeof(region->name));

    const int r = attach(attachment, region, error);
    if (r == 0)
        *ret = TAKE_PTR(attachment);
    return r;
}

int attachment_new(Probe *probe, unsigned profile, const Region *region, Attachment **ret, Error *error) {
    const ProbeConfig *config = probe->config;
    unsigned number = 0;

    while (number < REGIONS_FOR_PROFILES && config->regions[number].serial != 0)
        number++;
    if (number == REGIONS_FOR_PROFILES)
        return error_set(error, EBUSY, "limit",
                         "no room for region '%s': all profiles together may have %d regions", region->name,
                         REGIONS_FOR_PROFILES);

    const int r =
        create(probe, number, (RegionConfig){.profile = profile, .serial = config->profiles[profile].serial},
               region, ret, error);
    if (r < 0)
        error_prefix(error, "region '%s': ", region->name);
    return r;
}

int attachment_new_hidden(Probe *probe, unsigned number, const Region *region, Attachment **ret,
                          Error *error) {
    probe->config->sites[FIRST_REGION_SITE + number].periods[CALIBRATION] = 1;
    return create(probe, number, (RegionConfig){.profile = CALIBRATION, .serial = UINT32_MAX}, region, ret,
                  error);
}

void attachment_disarm(Attachment *attachment) {
    while (attachment->n_links > 0)
        bpf_link__destroy(attachment->links[--attachment->n_links]);
    probe_bpf__destroy(TAKE_PTR(attachment->copy));
}

/* Those of passes that never ended. A key that was deleted would make the walk start again. */
static void delete_openings(const Attachment *attachment) {
    const int map = bpf_map__fd(attachment->probe->bpf->maps.openings);
    OpeningKey next;

    for (bool has_more = bpf_map_get_next_key(map, NULL, &next) == 0; has_more;) {
        const OpeningKey key = next;
        has_more = bpf_map_get_next_key(map, &key, &next) == 0;
        if (key.region == attachment->number)
            bpf_map_delete_elem(map, &key);
    }
}

void attachment_free(Attachment *attachment) {
    attachment_disarm(attachment);
    attachment->probe->config->regions[attachment->number].serial = 0;
    delete_openings(attachment);
    free(attachment);
}

unsigned attachment_site(const Attachment *attachment) {
    return FIRST_REGION_SITE + attachment->number;
}
