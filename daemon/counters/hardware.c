#include "daemon/counters/hardware.h"

#include <string.h>

#include "lib/events/generic.h"
#include "lib/events/machine.h"
#include "lib/events/pmu.h"

#define GROUP_MAX 64

#define GENERIC_EVENT(id, ...)                                                                    \
    {                                                                                             \
        .attr = {.type = PERF_TYPE_HARDWARE, .config = (id), .exclude_guest = true, __VA_ARGS__}, \
        .on_core_pmu = true                                                                       \
    }
/* It takes less privilege. */
#define USER_EVENT(id) GENERIC_EVENT(id, .exclude_kernel = true, .exclude_hv = true)

const Event hardware_cycles = GENERIC_EVENT(PERF_COUNT_HW_CPU_CYCLES);
const Event hardware_user_instructions = USER_EVENT(PERF_COUNT_HW_INSTRUCTIONS);

/* Events that any general counter can count. The first has no fixed counter to fall back on. */
static const Event fillers[] = {USER_EVENT(PERF_COUNT_HW_BRANCH_MISSES),
                                USER_EVENT(PERF_COUNT_HW_INSTRUCTIONS)};

typedef enum Role {
    ROLE_PINNED,
    ROLE_FLEXIBLE,
    ROLE_IDLE_LEADER, /* of a group that never runs */
    ROLE_MEMBER,
    ROLE_SAMPLING,
} Role;

typedef struct Group {
    int fds[GROUP_MAX];
    size_t count;
} Group;

static int open_code(struct perf_event_attr attr, int cpu, Role role, int leader) {
    attr.pinned = role == ROLE_PINNED;
    attr.disabled = role == ROLE_IDLE_LEADER || role == ROLE_SAMPLING;
    /* Without this, Arm's driver keeps no room for a disabled leader. */
    attr.enable_on_exec = role == ROLE_IDLE_LEADER;

    const int fd = perf_open(&attr, cpu, leader);
    if (fd != -EINVAL || !attr.exclude_guest)
        return fd;

    /* Some PMUs, msr among them, refuse every exclusion, and this one is there by default. */
    attr.exclude_guest = false;
    return perf_open(&attr, cpu, leader);
}

/* A PMU answers ENOENT for a CPU of another kind. */
static int open_event(const Event *event, int cpu, Role role, int leader) {
    if (event->lack)
        return -ENOENT;
    /* Arm's driver takes a PMU's number in a generic event only from Linux 6.6. The CPU says as much. */
    if (generic_is_hardware_type(event->attr.type) && *event->pmu) {
        struct perf_event_attr attr = event->attr;
        attr.config &= PERF_HW_EVENT_MASK;
        return cpu < 0 || pmu_covers_cpu(event->pmu, (unsigned)cpu) ? open_code(attr, cpu, role, leader)
                                                                    : -ENOENT;
    }

    int fd = -ENOENT;
    for (size_t code = 0; code <= event->n_variants && fd == -ENOENT; code++)
        if (!(event->dead_codes & 1U << code))
            fd = open_code(event_attr(event, code), cpu, role, leader);
    return fd;
}

int hardware_open(const Event *event, int cpu, bool pinned) {
    return open_event(event, cpu, pinned ? ROLE_PINNED : ROLE_FLEXIBLE, -1);
}

/* The clock may not have moved before the first reading. */
bool hardware_is_running(int fd) {
    PerfReading reading = {0};

    for (unsigned i = 0; i < 2 && reading.time_running == 0; i++)
        if (perf_read(fd, &reading) < 0)
            return false;
    return reading.time_running > 0;
}

int hardware_open_sampling(const Event *event, int cpu, uint32_t hz) {
    Event sampled = *event;

    sampled.attr.freq = true;
    sampled.attr.sample_freq = hz;
    return open_event(&sampled, cpu, ROLE_SAMPLING, -1);
}

bool hardware_lacks_event(int errnum) {
    return errnum == ENOENT || errnum == EINVAL || errnum == EOPNOTSUPP || errnum == ENXIO ||
           errnum == ENOSYS;
}

const char *hardware_lack_reason(const Event *event, int errnum, bool machine_has_pmu) {
    const struct perf_event_attr *attr = &event->attr;
    const bool has_modifiers = attr->exclude_user || attr->exclude_kernel || attr->exclude_hv ||
                               attr->exclude_idle || attr->exclude_host;

    if (event->lack)
        return event->lack;
    if (errnum == ENOSYS)
        return "this kernel was built without CONFIG_PERF_EVENTS";
    if (event->on_core_pmu && !machine_has_pmu)
        return REASON_NO_PMU;
    if (errnum != ENOENT && has_modifiers)
        return "its PMU refuses the event or its modifiers; try it without them";
    if (errnum != ENOENT && !generic_is_hardware_type(attr->type))
        return "its PMU refuses this encoding. See 'pmusys list events'";
    return event->on_core_pmu ? "the CPU has no such event. See 'pmusys list events'"
                              : "the kernel has no such event. See 'pmusys list events'";
}

const char *hardware_failure_reason(int errnum) {
    switch (errnum) {
    case EMFILE:
        return "out of file descriptors, of which a counter takes one for each CPU; "
               "raise the limit (LimitNOFILE=, ulimit -n)";
    case ENFILE:
        return "the system is out of file descriptors; raise fs.file-max";
    case EACCES:
    case EPERM:
        return "not permitted: counters need root, or CAP_PERFMON (CAP_SYS_ADMIN where "
               "kernel.perf_event_paranoid is above 2). See 'pmusys doctor'";
    case ENODEV:
        return "the CPU is going offline or coming online";
    default:
        return strerror(errnum);
    }
}

static void group_done(Group *group) {
    while (group->count > 0)
        perf_close(&group->fds[--group->count]);
}

/* The kernel refuses a member with which the group would not fit on an empty PMU. Returns 1, 0 for such a
 * member, or a negative errno. */
static int group_add(Group *group, const Event *event, int cpu, Role first_role) {
    if (group->count == GROUP_MAX)
        return 0;

    const bool first = group->count == 0;
    const int fd = open_event(event, cpu, first ? first_role : ROLE_MEMBER, first ? -1 : group->fds[0]);
    if (fd < 0)
        return !first && (fd == -EINVAL || fd == -ENOSPC) ? 0 : fd;
    group->fds[group->count++] = fd;
    return 1;
}

int hardware_fits(const Event *const *events, size_t n_events, bool with_spare, int cpu) {
    CLEANUP(group_done) Group group = {0};
    int r = 1;

    for (size_t i = 0; i < n_events && r > 0; i++)
        r = group_add(&group, events[i], cpu, ROLE_IDLE_LEADER);
    if (r <= 0 || !with_spare)
        return r;
    r = -ENOENT;
    for (size_t i = 0; i < ARRAY_SIZE(fillers) && r == -ENOENT; i++)
        r = group_add(&group, &fillers[i], cpu, ROLE_IDLE_LEADER);
    return r;
}

bool hardware_has_spare(int cpu) {
    CLEANUP(perf_close) int fd = -ENOENT;

    for (size_t i = 0; i < ARRAY_SIZE(fillers) && fd == -ENOENT; i++)
        fd = hardware_open(&fillers[i], cpu, false);
    return fd >= 0 && hardware_is_running(fd);
}

bool hardware_is_frozen(int cpu) {
    CLEANUP(perf_close) int fd = hardware_open(&hardware_cycles, cpu, false);
    PerfReading first = {0};
    PerfReading second = {0};
    return fd >= 0 && perf_read(fd, &first) == 0 && perf_read(fd, &second) == 0 &&
           second.time_running > first.time_running && second.count - first.count < HARDWARE_LEAST_ADVANCE;
}

/* Grows a group until it no longer fits or, when it is to run, until it loses its place. */
static int largest_group(const Event *event, Role role, unsigned *ret) {
    CLEANUP(group_done) Group group = {0};
    for (unsigned size = 0;; size++) {
        PerfReading reading;
        const int r = group_add(&group, event, PERF_THIS_THREAD, role);
        if (r < 0)
            return r;
        if (r == 0 || (role == ROLE_PINNED && perf_read(group.fds[0], &reading) < 0)) {
            *ret = size;
            return 0;
        }
    }
}

int hardware_count_counters(unsigned *ret_total, unsigned *ret_free) {
    int r = -ENOENT;
    for (size_t i = 0; i < ARRAY_SIZE(fillers) && r < 0 && hardware_lacks_event(-r); i++) {
        r = largest_group(&fillers[i], ROLE_IDLE_LEADER, ret_total);
        if (r == 0)
            r = largest_group(&fillers[i], ROLE_PINNED, ret_free);
    }
    return r;
}
