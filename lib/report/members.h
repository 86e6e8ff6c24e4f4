#pragma once

/* The plain members of a report's JSON objects. Reading, writing and merging all go by these tables, so a new
 * member is a field in report.h and a line in members.c. */

#include "lib/report/report.h"

typedef enum MemberType {
    MEMBER_TEXT,
    MEMBER_FLAG,
    MEMBER_COUNT,  /* never negative, and 0 when it is missing */
    MEMBER_NUMBER, /* written with no fraction when it has none */
    MEMBER_REAL,
    MEMBER_RUNS, /* a RunList */
} MemberType;

/* How the runs of `stat -r` are merged. A flag is true if any is, and a text is the first run's. */
typedef enum Merge {
    MERGE_MEAN,          /* a run that lacks the row counts as 0 */
    MERGE_MEAN_OF_KNOWN, /* over the runs that have a figure */
    MERGE_SUM,
    MERGE_MAX,
    MERGE_ERROR, /* of a mean of independent means */
} Merge;

enum {
    MEMBER_REQUIRED = 1 << 0,
    MEMBER_OPTIONAL = 1 << 1, /* left out when null, false or empty */
    MEMBER_OF_BYTES = 1 << 2, /* only for calls that move bytes */
    MEMBER_OF_CALLS = 1 << 3, /* not in `thread_totals` */
    MEMBER_OF_WORK = 1 << 4,  /* it grows with the work done, so --per divides it */
};

typedef struct Member {
    const char *name; /* NULL ends a table */
    size_t offset;
    MemberType type;
    unsigned flags;
    Merge merge;
} Member;

#define MEMBER_AT(Type, object, member) ((Type *)((const char *)(object) + (member)->offset))

/* Of a Report: its head, its tail, and its objects "window" and "scope". */
extern const Member head_members[], tail_members[], window_members[], scope_members[];
/* Of the types with those names. */
extern const Member host_members[], event_members[], attr_members[], net_members[], row_members[];
extern const Member value_members[], bucket_members[], lost_members[], loss_members[];
extern const Member account_members[], stacks_members[], stack_members[];
extern const Member history_members[], gap_members[], change_members[], versus_members[],
    row_versus_members[];
