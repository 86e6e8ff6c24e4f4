#pragma once

#include "daemon/profile/profile.h"

/* What a reader asks of a profile. Zero asks for every syscall since the start. It owns nothing. */
typedef struct ReportQuery {
    Viewer viewer;
    const SyscallSet *syscalls;
    KeyList by;
    const char *since; /* a mark or a duration; in a Question, also a time */
    const char *until;
    const Snapshot *from; /* these two stand in for those if `to` is set */
    const Snapshot *to;
    const char *events; /* a list of the profile's event names */
    const char *sort;
    const char *stack_event; /* NULL is the timer, or the event that a client gave its profile */
    IdList pids;
    IdList tids;
    IdList cpus;
    StringList comms;
    StringList cgroups; /* these three add up: a row passes if its cgroup is in any of them */
    StringList containers;
    StringList units;
    size_t limit; /* 0 is none */
    bool histograms;
    bool thread_totals;
    bool stacks;
    /* Rows by cgroup as series of /metrics, between which nothing may ever move. They leave out calls in
     * flight, cgroups that were removed some minutes ago or whose container has no name yet, and whatever has
     * been folded out of its cgroup. */
    bool as_series;
} ReportQuery;
