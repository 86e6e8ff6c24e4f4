#pragma once

/* The steps by which build.c turns a query into a report. Those that fail return a negative errno. */

#include "daemon/report/filter.h"
#include "daemon/report/table.h"
#include "daemon/report/time-range.h"

/* What a report does with one site. */
typedef struct SitePlan {
    bool wanted;
    bool by_key; /* its table takes the rows by key, rather than the sums by site */
    bool is_sampled;
    bool returns_bytes;
    bool has_op;
    SiteKind kind;
    const Factors *factors; /* NULL unless it is sampled */
    double histogram_factor;
    uint32_t row; /* 1 + its index among the rows of a report by syscall alone, before sorting; or 0 */
} SitePlan;

typedef struct Build {
    Profile *profile;
    const ReportQuery *query;
    Report *report;
    TimeRange range;
    KeyMask filters;
    Filter filter;
    bool chosen[REPORT_EVENTS_MAX];
    StackSource stack_source;
    SitePlan plans[SITES];
    Table tables[SITE_KINDS]; /* that of the timeslices has one row: the whole scope */
    Table threads;            /* timeslices again, if the query asks for thread totals */
    double probe_ns;          /* the probe's CPU time in the scope, as calibrated */
    double switching_ns;      /* its share at context switches */
} Build;

/* All that can refuse a query. After a failure it still needs build_done(). */
int build_begin(Build *build, Profile *profile, const ReportQuery *query, Report *report, Error *error);
void build_done(Build *build);

/* by-site.c and by-key.c fill the tables. */
int build_by_site(Build *build);
int build_by_key(Build *build, Error *error);
/* Adds one of the range's rows by site, made up to its exact count. */
void build_add_site(const Build *build, const Row *site, Row *sums);

/* figures.c turns the tables into the report's rows, totals and scope totals. */
void build_figures(Build *build);
void build_scope_totals(const Build *build);

/* net.c takes the probe's cost out of the scope totals. */
int build_net(Build *build, Error *error);

/* account.c divides the scope's CPU time, and each syscall's. stacks.c adds the stacks. */
void build_account(Build *build);
int build_choose_stacks(Build *build, Error *error);
int build_stacks(Build *build, Error *error);

/* remarks.c gives each event its status over the time range, and adds the losses, warnings and notes. */
void build_remarks(Build *build);
