#pragma once

/* The loaded programs and maps, as the files of this folder share them. Nothing outside it sees libbpf or
 * touches the probe's memory. */

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "bpf/shared/cpu.h"
#include "bpf/shared/messages.h"
#include "bpf/shared/stats.h"
#include "daemon/bpf/kernel-features.h"
#include "daemon/counters/counter-pool.h"
#include "daemon/regions/region.h"

#include "bpf/probe.skel.h"

/* What the kernel spends on a hash beyond keys and values: for each that it has room for, and has. */
#define HASH_BUCKET_BYTES 16
#define HASH_ELEMENT_BYTES 64

/* The programs on sys_enter, sys_exit and sched_switch. */
typedef enum Hot {
    HOT_ENTER,
    HOT_EXIT,
    HOT_SWITCH,
    HOT_COUNT,
} Hot;

typedef struct HotProgram {
    struct bpf_program *program;
    struct bpf_link *link;
    int event; /* the perf event behind a classic tracepoint, which the link owns; else -1 */
} HotProgram;

typedef struct Probe {
    CounterSink sink; /* first, so that a sink is its probe */
    Features features;
    struct probe_bpf *bpf;
    struct probe_bpf *traps; /* NULL until skeleton_load_traps() */
    ProbeConfig *config;
    HotProgram hot[HOT_COUNT];
    IdList possible;
    unsigned cpu_limit; /* one more than the highest possible CPU number */
    char *cpu_states;   /* mapped */
    int64_t clock_offset_ns;
    uint32_t serial; /* of the newest profile */
    unsigned last_bit;
    char region_names[REGIONS_MAX][REGION_NAME_MAX + 1];

    struct ring_buffer *notifications;
    unsigned notified; /* a bit for each Notification */
    struct ring_buffer *cgroup_events;
    CgroupEvent cgroup_event;
} Probe;

static inline CpuHead *probe_cpu(const Probe *probe, unsigned cpu) {
    return (CpuHead *)(probe->cpu_states + (size_t)cpu * CPU_STATE_SIZE);
}

static inline CpuTail *probe_cpu_tail(const Probe *probe, unsigned cpu) {
    return (CpuTail *)(probe->cpu_states + (size_t)cpu * CPU_STATE_SIZE + CPU_TAIL_OFFSET);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the check does not see an atomic store */
static inline void profile_mask_set(ProfileMask *mask, unsigned profile, bool value) {
    const ProfileMask changed = (ProfileMask)((*mask & ~(1U << profile)) | (unsigned)value << profile);
    __atomic_store_n(mask, changed, __ATOMIC_RELEASE);
}

/* Loads the programs that suit the kernel. `cpu_limit` is set. */
int skeleton_load(Probe *probe, Error *error);
void skeleton_unload(Probe *probe);
/* Makes sure of `traps`: a copy that has the probe's maps, and only the programs for uprobes and kprobes. */
int skeleton_load_traps(Probe *probe);
/* Loads a copy that has the probe's maps, and only the two programs that make a region of the runs of
 * another. Returns 0 or a negative errno. The copy is to be destroyed after a failure too. */
int skeleton_load_around(const Probe *probe, int target, const char *name, unsigned region,
                         struct probe_bpf **ret);

/* Threads notice a change of scope or epoch in the ProbeConfig at this. */
void skeleton_publish(const Probe *probe);
/* Runs one of the raw_tp programs here, and returns its result or a negative errno. */
int skeleton_run(const struct bpf_program *program, const uint64_t *arguments, size_t count);
/* Likewise for pmusys_request, whose other arguments are in `request`. */
int skeleton_request(const Probe *probe, Operation operation);
/* In clock.c: sets `clock_offset_ns`. */
int skeleton_measure_clock(Probe *probe, Error *error);

/* Explains a failure of the kernel to do `what`, such as "make a map". */
int probe_error(Error *error, int errnum, const char *what);

typedef struct MapShape {
    const char *name;
    enum bpf_map_type type;
    uint32_t flags;
    uint32_t key_size;
    uint32_t value_size;
    uint32_t entries;
} MapShape;

MapShape counts_shape(unsigned cpu_limit);
MapShape stats_map_shape(unsigned cpu_limit);
/* Makes a map like the template of a map of maps, and puts it in at `index`. Returns its descriptor. */
int inner_map_add(const struct bpf_map *outer, uint32_t index, const MapShape *shape, Error *error);
/* Returns once no program is using the map any more. */
void inner_map_remove(const struct bpf_map *outer, uint32_t index);
