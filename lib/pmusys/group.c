#include "lib/pmusys/group.h"

#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "lib/events/machine.h"

static size_t page_size(void) {
    return (size_t)sysconf(_SC_PAGESIZE);
}

static Refusal explain(const Choice *choice, const Event *event, int result) {
    if (event->on_core_pmu && choice->n_core_pmus == 0)
        return (Refusal){PMUSYS_NOT_SUPPORTED, REASON_NO_PMU};
    if (is_denial(result))
        return (Refusal){PMUSYS_NOT_COUNTED,
                         "the kernel does not let this process count it. See the sysctl "
                         "kernel.perf_event_paranoid, CAP_PERFMON, and any seccomp filter"};
    switch (-result) {
    case ENOSPC:
        return (Refusal){PMUSYS_NOT_COUNTED,
                         "the PMU has too few counters for all the events. Ask for fewer"};
    case EBUSY:
        return (Refusal){PMUSYS_NOT_COUNTED, "another program has the PMU to itself"};
    case EMFILE:
    case ENFILE:
        return (Refusal){
            PMUSYS_NOT_COUNTED,
            "there are too many open files; each thread needs one for each event. See 'ulimit -n'"};
    case ENOMEM:
        return (Refusal){PMUSYS_NOT_COUNTED, "the kernel is out of memory"};
    case ENOSYS:
        return (Refusal){PMUSYS_NOT_SUPPORTED, "this kernel or sandbox has no perf_event_open"};
    default:
        return (Refusal){PMUSYS_NOT_SUPPORTED,
                         "this CPU or kernel does not have it. See 'pmusys list events'"};
    }
}

static int open_code(const Group *group, struct perf_event_attr attr) {
    attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    if (!group->is_single)
        attr.read_format |= PERF_FORMAT_GROUP;
    /* Arm's driver, checking that a group fits, leaves out a disabled leader unless it waits for an exec. */
    attr.disabled = attr.enable_on_exec = group->n_members == 0;
    const int fd = counter_open(&attr, attr.disabled ? -1 : group->members[0].fd);
    if (fd != -EINVAL || attr.disabled)
        return fd;

    /* A group that is too large gives the same error as a bad event. */
    attr.disabled = true;
    AUTO_CLOSE const int alone = counter_open(&attr, -1);
    return alone < 0 ? alone : -ENOSPC;
}

static void add_member(Group *group, const Choice *choice, uint32_t index) {
    const Event *event = &choice->events.items[index];
    int fd = -ENOENT;

    for (uint32_t code = 0; !event->lack && code <= event->n_variants; code++) {
        struct perf_event_attr attr = event_attr(event, code);
        if (event->dead_codes & 1U << code)
            continue;
        if (event->on_core_pmu)
            attr.config1 |= DIRECT_REQUEST;
        fd = open_code(group, attr);
        /* Arm cannot give a pair of chained counters to user mode. */
        if (fd == -EOPNOTSUPP)
            fd = open_code(group, event_attr(event, code));
        if (fd >= 0) {
            group->members[group->n_members++] = (GroupMember){.event = index, .code = code, .fd = fd};
            return;
        }
    }
    group->refusals[index] =
        event->lack ? (Refusal){PMUSYS_NOT_SUPPORTED, event->lack} : explain(choice, event, fd);
}

static void unmap_pages(Group *group) {
    for (GroupMember *member = group->members; member < group->members + group->n_members; member++)
        if (member->page)
            munmap((void *)TAKE_PTR(member->page), page_size());
}

/* Where CPUs differ, a move between finding a register and reading it could fault. A software event needs
 * the system call, which then reads the others too. */
static bool map_pages(Group *group, const Choice *choice) {
    if (choice->n_core_pmus != 1 || group->n_members == 0)
        return false;

    for (GroupMember *member = group->members; member < group->members + group->n_members; member++) {
        if (!choice->events.items[member->event].on_core_pmu)
            return false;
        void *page = mmap(NULL, page_size(), PROT_READ, MAP_SHARED, member->fd, 0);
        if (page == MAP_FAILED)
            return false;
        member->page = page;
    }

    uint64_t counts[PMUSYS_EVENTS_MAX];
    uint64_t times[GROUP_TIMES];
    return group_read_directly(group, counts, times);
}

int group_open(const Choice *choice, Group *ret) {
    void *page = mmap(NULL, page_size(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED)
        return -ENOMEM;
    if (madvise(page, page_size(), MADV_WIPEONFORK) < 0) {
        munmap(page, page_size());
        return -ENOMEM;
    }
    *ret = (Group){.owner = page, .is_single = choice->events.count == 1};
    *ret->owner = pthread_self();

    /* Hardware events first: the leader decides which PMU schedules the group. */
    for (int hardware = 1; hardware >= 0; hardware--)
        for (uint32_t i = 0; i < choice->events.count; i++)
            if (choice->events.items[i].on_core_pmu == hardware)
                add_member(ret, choice, i);

    group_switch(ret, true);
    ret->is_direct = map_pages(ret, choice);
    if (!ret->is_direct)
        unmap_pages(ret);
    return 0;
}

void group_close(Group *group) {
    if (!group->owner)
        return;

    /* A child has the descriptors of its parent's counters, which would keep them running, but no pages. */
    if (!group_is_inherited(group)) {
        group_switch(group, false);
        unmap_pages(group);
    }
    while (group->n_members > 0)
        close(group->members[--group->n_members].fd);
    munmap(TAKE_PTR(group->owner), page_size());
}

void group_switch(const Group *group, bool on) {
    if (group->n_members > 0)
        ioctl(group->members[0].fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

void group_check_progress(Group *group, const Choice *choice, const int64_t *bias) {
    for (const GroupMember *member = group->members; member < group->members + group->n_members; member++) {
        Event event = choice->events.items[member->event];
        event.attr.exclude_kernel = event.attr.exclude_user;
        if (event_always_advances(&event) && bias[member->event] == 0)
            group->refusals[member->event] =
                (Refusal){PMUSYS_NOT_COUNTED, "its counter opens but stands still (a VM with a dummy PMU?)"};
    }
}

int group_read_by_syscall(const Group *group, uint64_t *counts, uint64_t times[static GROUP_TIMES]) {
    struct {
        uint64_t head; /* a single event's count; otherwise how many follow */
        uint64_t enabled;
        uint64_t running;
        uint64_t counts[2 * PMUSYS_EVENTS_MAX]; /* the counters of callbacks follow the members */
    } reply;

    if (group->n_members == 0) {
        times[GROUP_MISSED] = times[GROUP_RUNNING] = 0;
        return 0;
    }

    /* Unlike read(), this is no cancellation point. */
    const int saved = errno;
    const long length = syscall(SYS_read, group->members[0].fd, &reply, sizeof(reply));
    errno = saved;
    if (length < (long)((3 + (group->is_single ? 0 : group->n_members)) * sizeof(uint64_t)))
        return -EBADF;

    for (size_t i = 0; i < group->n_members; i++)
        counts[group->members[i].event] = group->is_single ? reply.head : reply.counts[i];
    times[GROUP_MISSED] = reply.enabled - reply.running;
    times[GROUP_RUNNING] = reply.running;
    return 0;
}
