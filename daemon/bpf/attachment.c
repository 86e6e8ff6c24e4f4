#include "daemon/bpf/attachment.h"

#include <string.h>

#include "daemon/bpf/skeleton.h"

/* A uprobe goes into every process that maps the file: the kernel cannot follow descendants. The probe
 * looks at the scope. */
#define EVERY_PROCESS (-1)

struct Attachment {
    Probe *probe;
    unsigned number;
    struct bpf_link *links[2 * PLACES_MAX];
    size_t n_links;
};

DEFINE_CLEANUP(Attachment, attachment_free)

static int keep_link(Attachment *attachment, struct bpf_link *link) {
    if (!link)
        return -errno;
    attachment->links[attachment->n_links++] = link;
    return 0;
}

static int attach_kernel(Attachment *attachment, const struct bpf_program *program, const Region *region,
                         bool at_return) {
    LIBBPF_OPTS(bpf_kprobe_opts, options, .bpf_cookie = attachment->number, .retprobe = at_return);
    return keep_link(attachment, bpf_program__attach_kprobe_opts(program, region->kernel_function, &options));
}

static int attach_uprobes(Attachment *attachment, const struct bpf_program *program, const char *path,
                          const Places *places, bool at_return) {
    int r = 0;
    for (size_t i = 0; r == 0 && i < places->count; i++) {
        LIBBPF_OPTS(bpf_uprobe_opts, options, .bpf_cookie = attachment->number, .retprobe = at_return,
                    .ref_ctr_offset = places->items[i].semaphore_offset);
        r = keep_link(attachment, bpf_program__attach_uprobe_opts(program, EVERY_PROCESS, path,
                                                                  places->items[i].offset, &options));
    }
    return r;
}

/* The ends first, so that no pass begins that cannot end. */
static int attach(Attachment *attachment, const Region *region) {
    const struct bpf_program *begin = attachment->probe->bpf->progs.pmusys_begin;
    const struct bpf_program *end = attachment->probe->bpf->progs.pmusys_end;

    if (region->kind == REGION_KERNEL) {
        const int r = attach_kernel(attachment, end, region, true);
        return r < 0 ? r : attach_kernel(attachment, begin, region, false);
    }
    const int r = region->kind == REGION_FUNCTION
                      ? attach_uprobes(attachment, end, region->path, &region->begin, true)
                      : attach_uprobes(attachment, end, region->path, &region->end, false);
    return r < 0 ? r : attach_uprobes(attachment, begin, region->path, &region->begin, false);
}

int attachment_new(Probe *probe, unsigned profile, const Region *region, Attachment **ret, Error *error) {
    ProbeConfig *config = probe->config;
    unsigned number = 0;
    while (number < REGIONS_MAX && config->regions[number].serial != 0)
        number++;
    if (number == REGIONS_MAX)
        return error_set(error, EBUSY, "limit",
                         "no room for region '%s': all profiles together may have %d regions", region->name,
                         REGIONS_MAX);

    CLEANUP(attachment_freep) Attachment *attachment = malloc(sizeof(Attachment));
    if (!attachment)
        return error_no_memory(error);
    *attachment = (Attachment){.probe = probe, .number = number};
    config->regions[number] = (RegionConfig){
        .profile = profile,
        .serial = config->profiles[profile].serial,
        .is_function = region->kind != REGION_PAIR,
        .is_kernel = region->kind == REGION_KERNEL,
    };

    memcpy(probe->region_names[number], region->name, sizeof(region->name));

    const int r = attach(attachment, region);
    if (r == -EMFILE || r == -ENOMEM)
        return probe_error(error, -r, "attach a region");
    if (r < 0)
        return error_set(error, -r, "bad-region", "region '%s': the kernel refuses a probe in %s: %s",
                         region->name, region->kind == REGION_KERNEL ? region->kernel_function : region->path,
                         strerror(-r));
    *ret = TAKE_PTR(attachment);
    return 0;
}

void attachment_free(Attachment *attachment) {
    while (attachment->n_links > 0)
        bpf_link__destroy(attachment->links[--attachment->n_links]);
    attachment->probe->config->regions[attachment->number].serial = 0;
    free(attachment);
}

unsigned attachment_site(const Attachment *attachment) {
    return FIRST_REGION_SITE + attachment->number;
}
