/* The programs that follow cgroups. */

#include "bpf/maps.h"

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 262144);
} cgroup_events SEC(".maps");

GLOBAL int cpu_outdate(__u32 id) {
    Cpu *cpu = cpu_at(id);
    if (cpu)
        __sync_fetch_and_add(&cpu->head.generation, GENERATION_STEP);
    return 0;
}

SEC("tp_btf/cgroup_attach_task")
int pmusys_cg_move(const __u64 *context) {
    const struct cgroup *cgroup = (const struct cgroup *)context[0];
    if (cgroup->root->hierarchy_id != 0)
        return 0;
#pragma nounroll
    for (__u32 id = 0; id < cpu_limit; id++)
        cpu_outdate(id);
    __sync_fetch_and_add(&config.generation, GENERATION_STEP);
    return 0;
}

/* A cgroup may be gone before the daemon next runs, so its name goes with the event. */
static __always_inline void announce(const struct cgroup *cgroup, bool is_new) {
    if (cgroup->root->hierarchy_id != 0)
        return;
    CgroupEvent *event = can_read_kernel ? bpf_ringbuf_reserve(&cgroup_events, sizeof(*event), 0) : NULL;
    if (!event) {
        __sync_fetch_and_add(&probe_stats.cgroups_missed, 1);
        return;
    }
    event->id = cgroup->kn->id;
    event->parent = is_new ? cgroup->self.parent->cgroup->kn->id : 0;
    bpf_probe_read_kernel_str(event->name, sizeof(event->name), BPF_CORE_READ(cgroup, kn, name));
    bpf_ringbuf_submit(event, 0);
}

SEC("tp_btf/cgroup_mkdir")
int pmusys_cg_new(const __u64 *context) {
    announce((const struct cgroup *)context[0], true);
    return 0;
}

SEC("tp_btf/cgroup_rmdir")
int pmusys_cg_gone(const __u64 *context) {
    announce((const struct cgroup *)context[0], false);
    return 0;
}
