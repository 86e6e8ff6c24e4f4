#pragma once

#include <sys/types.h>

#include "lib/util/list.h"

/* Where hardware counters are short, a higher rank takes them from a lower one. The two lower ranks never
 * take a CPU's last general counter: the kernel would leave none to a task's events, such as `perf stat`'s.
 */
typedef enum Rank {
    RANK_MEMBER,
    RANK_SERVICE, /* what `auto` stands for in a configured profile */
    RANK_ROOT,    /* any other event that root asked for */
} Rank;

/* A profile's use of a counter. It and what it points to must stay in place while it holds one. */
typedef struct Claim {
    const char *holder;
    const IdList *cpus; /* empty is all */
    Rank rank;
    uid_t owner;
    bool is_public;   /* any user may learn of it */
    bool is_optional; /* with no room it waits, and is not refused */
    bool may_pin;     /* if it gets no hardware counter otherwise */

    /* The pool sets these. */
    struct Counter *counter;
    uint64_t serial; /* within a rank, the older claim comes first */
    struct Claim *next;
} Claim;
