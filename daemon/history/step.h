#pragma once

/* What a profile measured over a stretch of time, in figures that add up. They go by names, never by the
 * probe's numbers, so they mean the same after a restart. The order of every enum here is part of the file's
 * format. */

#include "daemon/store/row.h"
#include "lib/report/report.h"
#include "lib/util/list.h"

typedef enum Section {
    SECTION_SYSCALLS,   /* syscall, ABI: a row */
    SECTION_FACTS,      /* one of the FACT_ names and what it is of: a pair */
    SECTION_CALLERS,    /* all of RowField: a row. With only three fields, the calls that did not succeed */
    SECTION_HISTOGRAMS, /* syscall, ABI, event: the buckets */
    SECTION_STACKS,     /* all of StackField: a pair. With only three fields, all of that root's stacks */
    SECTIONS,
} Section;

#define SECTION_BIT(section) (1U << (section))
#define SECTIONS_ALL (SECTION_BIT(SECTIONS) - 1)

typedef enum RowField {
    FIELD_SYSCALL,
    FIELD_ABI,
    FIELD_RESULT,
    FIELD_COMM,
    FIELD_CGROUP,
    FIELD_CONTAINER,
    ROW_FIELDS,
} RowField;

typedef enum StackField {
    FIELD_EVENT,
    FIELD_UNIT,
    FIELD_ROOT,
    FIELD_WAKER,
    FIELD_FRAMES, /* and all that follow */
} StackField;

#define SUMMARY_FIELDS 3
/* A field that the profile did not record. It is too long for a command, and is no path. */
#define FIELD_UNKNOWN "(was not recorded)"

#define FACT_ERRNO "errno"               /* syscall, ABI, name: calls */
#define FACT_PART "part"                 /* syscall, ABI, part of the account: ns, samples */
#define FACT_PROBE "probe"               /* its ns as calibrated, and their share at context switches */
#define FACT_PROBE_UNSEEN "probe-unseen" /* steps in which the sampler could not see the probe */
#define FACT_SCOPE "scope"               /* event: the scope's total, steps that have none */
#define FACT_NET "net"                   /* event: the same without the probe, its error */
#define FACT_NO_NET "no-net"             /* event: steps that have none */
#define FACT_LOSS "loss"                 /* of what, cause, reason: count */
#define FACT_LOST "lost"                 /* calls that found no row, and times that the probe was skipped */
#define FACT_WARNING "warning"           /* text: steps */
#define FACT_STEPS "steps"               /* how many were captured */
#define FACT_STACKS "stacks"             /* event: steps that sampled stacks by it */
#define FACT_ROUNDED "rounded"           /* steps whose details were, and those whose totals were */

/* A row has these, and then EventFigures for each of the times and each of the other events. */
typedef enum RowFigure {
    ROW_CALLS,
    ROW_ERRORS,
    ROW_DENIED,
    ROW_INTERRUPTED,
    ROW_MEASURED,
    ROW_UNFINISHED, /* in flight or lost; below 0 when calls of earlier steps have ended */
    ROW_LOST,
    ROW_SWITCHES,
    ROW_BYTES,
    ROW_LONG_CALLS, /* those of LONG_CALL_NS or more, and their wall time */
    ROW_LONG_NS,
    ROW_IS_ESTIMATED,
    ROW_HAS_BYTES,
    ROW_PEAK_NS, /* its most CPU time in one of the finest steps; 0 in such a step itself */
    ROW_PEAK_AT, /* when that began, in ms from this step's start */
    ROW_FIGURES,
} RowFigure;

typedef enum EventFigure {
    EVENT_TOTAL, /* net, over the calls that are not missing */
    EVENT_BIAS,
    EVENT_ERROR,   /* from call sampling */
    EVENT_MISSING, /* calls in which it was not counted */
    EVENT_FIGURES,
} EventFigure;

#define LONG_CALL_NS 2e9
#define PAIR 2
#define FIGURE_OF(slot, figure) (ROW_FIGURES + (slot)*EVENT_FIGURES + (figure))
#define ROW_CPU_TIME FIGURE_OF(TIME_CPU, EVENT_TOTAL)
#define WIDTH_MAX 320

/* A report lists the times last, and a row has them first. */
static inline size_t slot_of_event(const Report *report, size_t event) {
    return (event + TIME_COUNT) % report->n_events;
}

/* An event that the machine lacks is in no call, and rows do not say so. */
static inline bool event_is_stored(const ReportEvent *event) {
    return strcmp(event->status, "not-supported") != 0;
}

static inline double finished_calls(const double *row) {
    return row[ROW_CALLS] - row[ROW_UNFINISHED];
}

typedef struct Entry {
    UT_hash_handle hh; /* its key is the fields, each with its NUL */
    double figures[];
} Entry;

/* Figures by key. Start with {.width = N}. */
typedef struct Figures {
    Entry *first;
    size_t width;
    bool failed; /* for lack of memory */
} Figures;

#define FOR_EACH_ENTRY(entry, set) for (Entry * (entry) = (set)->first; (entry); (entry) = (entry)->hh.next)

void figures_done(Figures *set);
/* These make the entry if it is new. With no memory they set `failed`, and give figures that nobody reads. */
double *figures_at_key(Figures *set, const char *key, size_t size);
double *figures_at(Figures *set, const char *const *fields, size_t count);
/* Zeros if there is none. */
const double *figures_find_key(const Figures *set, const char *key, size_t size);
const double *figures_find(const Figures *set, const char *const *fields, size_t count);

#define FIELDS(...) (const char *const[]){__VA_ARGS__}, ARRAY_SIZE(((const char *const[]){__VA_ARGS__}))

/* Returns how many it has. Those that it lacks are "". */
size_t entry_fields(const Entry *entry, const char **ret, size_t room);

typedef struct Step {
    int64_t start_ms; /* by the wall clock */
    int64_t end_ms;
    int64_t measured_ms; /* by the monotonic one */
    size_t n_events;
    Figures sections[SECTIONS];
} Step;

void step_init(Step *step, size_t n_events);
void step_done(Step *step);
bool step_failed(const Step *step);

/* How one step's rows go into another's. */
typedef struct Fit {
    int64_t offset_ms;            /* of its start */
    int slots[REPORT_EVENTS_MAX]; /* for each slot of the other, its own; -1 if it lacks the event */
} Fit;

Fit fit_alike(size_t n_events);
/* `sign` is 1 or -1. What is taken away gives no peak, and its total goes to the error. */
void row_figures_add(double *row, const double *more, size_t n_events, const Fit *fit, double sign);
/* Adds the figures from `first` to before `end`; for a row, those are all. */
void step_add_entry(Step *step, Section section, const char *key, size_t size, const double *figures,
                    size_t first, size_t end, const Fit *fit);
void step_add(Step *step, const Step *more, unsigned sections, const Fit *fit);

static inline bool section_has_rows(Section section) {
    return section == SECTION_SYSCALLS || section == SECTION_CALLERS;
}

size_t section_width(Section section, size_t n_events);
