#pragma once

#include "lib/report/report.h"

/* What one syscall, process or cgroup used between two reports. NAN is what was not counted. */
typedef struct Usage {
    const ReportRow *row; /* of the later report; NULL for the rest, which has no name of its own */
    char *identity;       /* the same from one interval to the next */
    char *name;
    double id; /* its PID or TID */
    double calls;
    double finished; /* the calls that `totals` are of */
    double measured;
    double errors;
    double bytes;
    double switches;
    double *totals; /* for each event of the later report */
} Usage;

typedef struct UsageList {
    Usage *items;
    size_t count;
    Usage sum;
    double seconds;
} UsageList;

/* Both reports are of one instance and by `key` alone. With no `earlier`, it is all since the profile's
 * start. Idle processes and threads are left out, but for the identity `kept`, which may be NULL. The list
 * borrows from `later`. Returns 0 or -ENOMEM. */
int usage_list_build(const Report *earlier, const Report *later, Key key, const char *kept, UsageList *list);
void usage_list_done(UsageList *list);
