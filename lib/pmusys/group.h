#pragma once

/* One thread's counters. They are one perf group, so they are on the PMU together or not at all. */

#include <pthread.h>

#include "lib/pmusys/bias.h"
#include "lib/pmusys/choice.h"
#include "lib/pmusys/direct.h"

/* A reading's times, in ns of the thread's CPU time: while the group was off the PMU, and while it was on. */
enum {
    GROUP_MISSED,
    GROUP_RUNNING,
    GROUP_TIMES,
};

#define REASON_MULTIPLEXED                                                                                   \
    "the counters ran for only part of the time: the kernel multiplexed them with another user of the PMU, " \
    "such as perf, or the thread ran on another kind of core"
#define REASON_STARVED                                                                                      \
    "the counters never got onto the PMU: perf, pmusysd or the NMI watchdog holds too many, or the thread " \
    "ran on another kind of core. Ask for fewer events"
#define REASON_UNREADABLE "the counters could not be read: the program has closed their descriptors"

typedef struct GroupMember {
    CounterPage *page;
    uint32_t event; /* its index in the choice */
    uint32_t code;  /* for event_attr() */
    int fd;
} GroupMember;

/* Why an event gives no count. The text is static; NULL if there is no such cause. */
typedef struct Refusal {
    pmusys_status status;
    const char *reason;
} Refusal;

typedef struct Group {
    pthread_t *owner; /* in a page that a fork wipes */
    bool is_direct;
    bool is_single; /* of one event, which the kernel then reads without allocating */
    size_t n_members;
    GroupMember members[PMUSYS_EVENTS_MAX]; /* the leader first */
    Refusal refusals[COLUMNS_MAX];          /* by event */
} Group;

/* Starts the events that can be counted, which may be none. Fails only for want of memory. */
int group_open(const Choice *choice, Group *ret);
/* Also for a zeroed group, and in the child of a fork. */
void group_close(Group *group);
/* Stops or starts the whole group. */
void group_switch(const Group *group, bool on);
/* Refuses cycles and instructions if they stand still. `bias` is what a reading adds to each event. */
void group_check_progress(Group *group, const Choice *choice, const int64_t *bias);

int group_read_by_syscall(const Group *group, uint64_t *counts, uint64_t times[static GROUP_TIMES]);

static inline bool group_is_mine(const Group *group) {
    return pthread_equal(*group->owner, pthread_self());
}

static inline bool group_is_inherited(const Group *group) {
    return *group->owner == 0;
}

/* The page's times are those of the group's last return to the PMU, and it has missed nothing since. */
ALWAYS_INLINE bool group_read_directly(const Group *group, uint64_t *counts, uint64_t *times) {
    CounterPage *leader = group->members[0].page;
    uint32_t sequence;
    do {
        sequence = leader->lock;
        for (const GroupMember *member = group->members; member < group->members + group->n_members; member++)
            if (!direct_read(member->page, &counts[member->event]))
                return false;
        times[GROUP_RUNNING] = leader->time_running;
        times[GROUP_MISSED] = leader->time_enabled - times[GROUP_RUNNING];
    } while (leader->lock != sequence);
    return true;
}

/* Only for the owner. `counts` is by event, and those that are not open stay as they are. */
ALWAYS_INLINE int group_read(const Group *group, uint64_t *counts, uint64_t *times) {
    if (group->is_direct && group_read_directly(group, counts, times))
        return 0;
    return group_read_by_syscall(group, counts, times);
}
