#pragma once

/* The programs that follow cgroups. */

#include "bpf/cache.h"

SEC("tp_btf/cgroup_attach_task")
int pmusys_cg_move(const __u64 *context) {
    const struct cgroup *cgroup = (const struct cgroup *)context[0];
    if (cgroup->root->hierarchy_id != 0)
        return 0;
#pragma nounroll
    for (__u32 id = 0; id < cpu_limit; id++)
        cache_outdate(id);
    __sync_fetch_and_add(&config.generation, GENERATION_STEP);
    return 0;
}

/* Lets the daemon learn a cgroup's name while it has one. */
SEC("tp_btf/cgroup_mkdir")
int pmusys_cg_new(const __u64 *context) {
    const struct cgroup *cgroup = (const struct cgroup *)context[0];
    if (cgroup->root->hierarchy_id == 0)
        ring_bell(BELL_CGROUP, cgroup->self.parent->cgroup->kn->id);
    return 0;
}
