#pragma once

/* The steps that fill a report's sheets. */

#include "daemon/profile/sheet.h"
#include "daemon/profile/span.h"

typedef struct Build {
    Profile *profile;
    const ReportQuery *query;
    Report *report;
    Span span;
    KeyMask filters;
    bool wanted[SLOTS]; /* the slots that the report takes in */
} Build;

#define KEYS_WHO \
    (KEY_BIT(KEY_THREAD) | KEY_BIT(KEY_PROCESS) | KEY_BIT(KEY_COMM) | KEY_BIT(KEY_CGROUP) | KEY_BIT(KEY_CPU))

/* The sheet that a slot's rows go to. */
static inline Sheet *sheet_for(Report *report, unsigned slot) {
    return slot < SYSCALL_SLOTS ? &report->rows : slot == SLOT_QUANTUM ? &report->whole : &report->regions;
}

/* Whether that sheet takes the finer rows, rather than the sums by slot. */
bool build_needs_finer(const Build *build, unsigned slot);

/* by-slot.c: exact counts, and the histograms. These return 0 or -ENOMEM. */
int build_slot_lines(Build *build);
int build_distributions(Build *build, Sheet *sheet);

/* by-key.c */
int build_finer_lines(Build *build, Error *error);

/* report-net.c: once the sheets are filled. */
int build_net(Build *build, Error *error);

/* order.c */
int build_order(Build *build, Error *error);

/* remarks.c */
int build_events(Build *build, Error *error);
int build_remarks(Build *build);
