#pragma once

/* What the files of this folder share. Nothing outside it sees libbpf. */

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "daemon/bpf/probe.h"

#include "bpf/probe.skel.h"

/* What the kernel spends on a hash beyond keys and values: for each that it has room for, and has. */
#define HASH_BUCKET_BYTES 16
#define HASH_ELEMENT_BYTES 64

struct Probe {
    CounterSink sink; /* first, so that a sink is its probe */
    struct probe_bpf *bpf;
    IdList possible;
    char *cpu_states; /* mapped */
    struct ring_buffer *bells;
    Bell bell;
};

CpuHead *probe_cpu(const Probe *probe, unsigned cpu);
CpuTail *probe_cpu_tail(const Probe *probe, unsigned cpu);

/* Opens and loads the skeleton with the features that this kernel has. */
int skeleton_load(unsigned cpu_limit, struct probe_bpf **ret, Error *error);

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
MapShape arena_shape(unsigned cpu_limit);
/* Makes a map like the template of a map of maps, and puts it in at `index`. Returns its descriptor. */
int inner_map_add(const struct bpf_map *outer, uint32_t index, const MapShape *shape, Error *error);
/* Returns once no program is using the map any more. */
void inner_map_remove(const struct bpf_map *outer, uint32_t index);
