#pragma once

/* A report, as the daemon builds it and as the client reads it from the daemon or a file. docs/api.md says
 * what each member means.
 *
 * Every figure is a double, since the means of repeated runs have fractions, and NAN stands for null. Texts
 * that are not marked otherwise may be NULL. They come from processes and files: make them inert to show
 * them.
 */

#include "lib/report/keys.h"
#include "lib/util/buffer.h"
#include "lib/util/times.h"

#define REPORT_FORMAT 1
#define REPORT_EVENTS_MAX 64
#define REPORT_LOSSES_MAX 32
#define REPORT_OTHER "(other)"

/* Every report has the first two ratios. */
enum {
    RATIO_IPC,
    RATIO_CACHE_MISSES,
    REPORT_RATIOS_MAX = 10,
};

/* One figure for each run of `stat -r`; NAN for a run that had none. */
typedef struct RunList {
    double *items;
    size_t count;
} RunList;

/* All that the scope would have spent with no probe. */
typedef struct ReportNet {
    double total;
    double error;
    RunList run_totals;
} ReportNet;

typedef struct ReportAttr {
    double type;
    const char *config; /* NULL for the times */
    const char *pmu;    /* the name behind a number that is given out at boot */
} ReportAttr;

typedef struct ReportEvent {
    const char *name;   /* never NULL */
    const char *status; /* never NULL */
    const char *unit;
    const char *reason;
    const char *meaning; /* on this CPU */
    ReportAttr attr;
    bool is_time; /* its unit is ns */
    bool counted; /* "counting" or "partial" */
    double bias;
    double bias_cold;
    double bias_switch;
    double scope_total; /* all that the scope spent, in and out of syscalls, with the probe */
    ReportNet net;
} ReportEvent;

typedef struct ReportBucket {
    double low;
    double high;
    double calls;
} ReportBucket;

/* One event in one row. When it is not `present`, all of its figures are NAN. */
typedef struct ReportValue {
    bool present;
    bool near_bias;
    uint32_t n_buckets;
    ReportBucket *buckets; /* NULL for no histogram */
    double total;
    double mean;
    double raw_total;
    double sampling_error; /* of the mean */
    double total_error;
    double coverage;
    double p50;
    double p99;
    double max;
    double per_byte;
    RunList run_means;
    RunList run_totals;
} ReportValue;

typedef struct ReportErrno {
    const char *name;
    double calls;
} ReportErrno;

typedef enum AccountPart {
    ACCOUNT_USER,
    ACCOUNT_SYSCALLS,
    ACCOUNT_ENTRY,
    ACCOUNT_FAULTS,
    ACCOUNT_SOFTIRQ,
    ACCOUNT_IRQ,
    ACCOUNT_WORKERS,
    ACCOUNT_PROBE,
    ACCOUNT_OTHER,
    ACCOUNT_PARTS,
} AccountPart;

/* With fewer, no part is given. */
#define ACCOUNT_SAMPLES_MIN 20

/* Where CPU time went, in ns. The parts that are not NAN add up to the total. */
typedef struct ReportAccount {
    bool present;
    double samples;
    double total;
    double parts[ACCOUNT_PARTS];
    const char *reason; /* for those that are NAN */
} ReportAccount;

const char *account_part_name(AccountPart part);

/* Whether one syscall's account has it. */
static inline bool account_part_is_of_calls(AccountPart part) {
    return part >= ACCOUNT_SYSCALLS && part <= ACCOUNT_IRQ;
}

/* A row in the earlier of two windows, scaled to the length of the later, for one event. */
typedef struct RowVersus {
    double calls;
    double mean;
    double total;
    double change;         /* of the total */
    double change_by_cost; /* the part of that which comes from the mean */
    const char *cause;     /* "calls", "cost", "new" or "gone" */
} RowVersus;

typedef struct ReportRow {
    KeyMask has_keys; /* those that it has a member for, which may be null */
    bool exited;      /* folded from threads that are gone */
    bool other;       /* what did not fit in the daemon's table */
    bool estimated;
    bool has_bytes;
    bool has_errnos;
    KeyValue keys[KEY_COUNT];
    const char *abi;
    const char *region;
    double calls; /* these seven are NAN only if the report counts no calls */
    double errors;
    double denied;
    double interrupted;
    double measured;
    double in_flight;
    double lost;
    double switches;
    double bytes;
    double ratios[REPORT_RATIOS_MAX];
    RunList run_errors;
    ReportErrno *errnos; /* the commonest first */
    size_t n_errnos;
    ReportAccount *account; /* only by syscall alone, and with enough samples */
    const char *peak;       /* only from history: when it took the most CPU time */
    RowVersus *versus;
    ReportValue *values; /* one for each of the report's events, in their order */
} ReportRow;

typedef struct RowList {
    ReportRow *items;
    size_t count;
    bool present;
} RowList;

typedef struct TextList {
    const char **items;
    size_t count;
} TextList;

typedef struct ReportStack {
    const char *root; /* a syscall, or a part of the account in brackets; never NULL */
    TextList frames;  /* from the handler down */
    const char *waker;
    const char *waker_step; /* see stack_step() */
    double weight;
    double samples;
} ReportStack;

typedef struct ReportStacks {
    bool present;
    const char *event; /* these two are never NULL if it is present */
    const char *unit;
    double samples;
    double total;
    ReportStack *items; /* in the order of their paths */
    size_t count;
} ReportStacks;

typedef struct ReportHost {
    const char *name;
    const char *kernel;
    const char *arch;
    const char *cpu;
    double cpus;
} ReportHost;

/* A part of `unpaired`. */
typedef struct ReportLoss {
    const char *of; /* "calls" or "passes" */
    const char *cause;
    const char *reason;
    double count;
} ReportLoss;

typedef struct ReportLost {
    double unpaired;
    double table_full;
    double probe_misses;
    ReportLoss causes[REPORT_LOSSES_MAX];
    size_t n_causes;
} ReportLost;

typedef struct ReportGap {
    const char *start;
    double seconds;
} ReportGap;

typedef struct ReportChange {
    const char *time;
    const char *what; /* "restart", "reboot" or "kernel" */
    const char *kernel;
} ReportChange;

/* Of a report that comes from history. */
typedef struct ReportHistory {
    bool present;
    const char *end;
    ReportGap *gaps;
    size_t n_gaps;
    ReportChange *changes;
    size_t n_changes;
} ReportHistory;

/* The earlier window of a comparison. */
typedef struct ReportVersus {
    const char *kind; /* "previous" or "boot"; NULL when there is none */
    const char *event;
    const char *start;
    const char *end;
    double seconds;
    const char *kernel;
} ReportVersus;

typedef struct Report {
    const char *profile;
    const char *instance;
    ReportHost host;
    const char *start;
    double seconds;
    const char *scope;
    const char *syscalls; /* that the profile takes in; NULL is all */
    const char *measure;
    double runs;         /* NAN without -r */
    const char *command; /* these four are the client's to add */
    const char *boot;
    double delay; /* in seconds; NAN without --delay */
    double per;   /* NAN without --per */
    KeyList by;
    ReportEvent events[REPORT_EVENTS_MAX];
    size_t n_events;
    const char *ratio_names[REPORT_RATIOS_MAX];
    size_t n_ratios;
    RowList rows;
    RowList regions;
    RowList thread_totals; /* only the keys, `estimated` and each value's total */
    ReportRow totals;      /* of all rows, the omitted ones too */
    double rows_omitted;
    bool has_totals; /* a saved report may lack these three */
    bool has_scope_totals;
    bool has_scope_net;
    bool scope_totals_estimated;
    ReportAccount account;
    ReportStacks stacks;
    ReportHistory history;
    ReportVersus versus;
    ReportLost lost;
    TextList warnings;
    TextList notes;

    struct ReportBlock *blocks;
    bool out_of_memory;
} Report;

/* NULL when out of memory. */
Report *report_new(void);
void report_free(Report *report);
DEFINE_CLEANUP(Report, report_free)

/* Zeroed memory and texts that go with the report. Running out gives NULL and sets `out_of_memory`, so that
 * whoever fills a report checks once, at the end. */
void *report_allocate(Report *report, size_t count, size_t size);
const char *report_keep(Report *report, const char *text);
const char *report_keep_time(Report *report, int64_t ms);
PRINTF_LIKE(3, 4) void report_add_text(Report *report, TextList *list, const char *format, ...);
/* Gives a row no keys, and a value that is not present for each event. False when out of memory. */
bool report_init_row(Report *report, ReportRow *row);
/* Leaves out the other events, in the rows too. */
void report_keep_events(Report *report, const bool kept[REPORT_EVENTS_MAX]);

/* An index into `ratio_names` and each row's `ratios`, which is added if it is new; -1 if there is no room.
 */
int report_ratio(Report *report, const char *name);
/* An index into `events` and each row's `values`, or -1. */
int report_find_event(const Report *report, const char *name);
/* What stands for on-CPU cost: cycles where they are counted, else cpu-time; -1 with neither. */
int report_cost_event(const Report *report);
/* Whether pmusys's other events left it no counter. */
bool event_is_crowded_out(const ReportEvent *event);
/* Whether a warning only says again why an event is not counted. */
bool report_repeats_reason(const Report *report, const char *warning);
double report_lost_sum(const ReportLost *lost);

/* False for Measure=none. */
bool report_counts_calls(const Report *report);
void row_forget_counts(ReportRow *row);
/* All null if the row has none. */
const RowVersus *row_versus(const ReportRow *row);

static inline size_t report_runs(const Report *report) {
    return report->runs > 1 ? (size_t)MIN(report->runs, 1e6) : 1;
}

/* What the totals were divided by. */
static inline double report_operations(const Report *report) {
    return report->per > 0 ? report->per : 1;
}

static inline const char *row_syscall(const ReportRow *row) {
    return row->keys[KEY_SYSCALL].text;
}

/* Adds the row's keys for a person to read, such as "openat ENOENT" or "write (i386)". Not inert. */
void row_label(const Report *report, const ReportRow *row, Buffer *buffer);
/* Whether the row is of another ABI than the host's own. */
bool row_is_foreign(const Report *report, const ReportRow *row);
