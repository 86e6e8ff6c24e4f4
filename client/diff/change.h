#pragma once

#include "lib/report/report.h"

/* The chance of any false alarm in one column of a comparison, or among its rules on syscalls, or
 * among those on the whole workload. */
#define ALARM_LEVEL 0.01

typedef enum Side {
    BEFORE,
    AFTER,
    SIDE_COUNT,
} Side;

typedef enum Quantity {
    QUANTITY_CALLS,
    QUANTITY_MEAN,
    QUANTITY_TOTAL,
    QUANTITY_ERRORS,
} Quantity;

/* A limit that pairs are held against. */
typedef struct Gate {
    double limit;
    double alarm_level; /* the chance that a change's `low` is wrong */
    double pass_level;  /* and that its `high` is */
} Gate;

/* How the two sides were measured, which decides what their runs can show. */
typedef struct Design {
    bool is_paired;        /* each run has a twin on the other side, and their number was not fixed */
    bool lacks_boot_noise; /* the sides are from different boots, and one of them from only one */
    const Gate *gate;      /* may be NULL */
} Design;

/* Rows of one report that are added up and compared as one. With none, no call was made. */
typedef struct Selection {
    const Report *report;
    const ReportRow *const *rows;
    size_t count;
} Selection;

/* One figure on both sides. NAN is what is not known. */
typedef struct Change {
    double before;
    double after;
    double noise;      /* the standard error of their difference */
    double p;          /* the chance of such a difference between like runs */
    bool near_bias;    /* on either side */
    bool within_bias;  /* the error in what was subtracted for the probe could explain it */
    bool across_boots; /* and so could the boot, whose noise is not in `p` */
    double low;        /* bounds on after - before, only of pairs and with a gate */
    double high;
} Change;

const char *quantity_name(Quantity quantity);

/* `event` is ignored for calls and errors. Returns 0 or -ENOMEM. */
int change_measure(const Design *design, const Selection sides[static SIDE_COUNT], const char *event,
                   Quantity quantity, Change *ret);
/* An event's total over the whole workload, in and out of syscalls. Returns 0 or -ENOMEM. */
int change_measure_scope(const Design *design, const Report *const reports[static SIDE_COUNT],
                         const char *event, Change *ret);
/* Corrects each p for the number of changes that were looked at together. With `sizes`, the larger get the
 * more sensitive test. Returns 0 or -ENOMEM. */
int changes_correct(Change *const *changes, const double *sizes, size_t count);

/* 0.05 for a rise of 5%. Infinite for a rise from nothing. */
double change_relative(const Change *change);
/* Whether there is no telling if noise explains it. */
bool change_is_untested(const Change *change);
/* Whether neither noise nor calibration explains it. Never so when the noise is unknown. */
bool change_is_real(const Change *change);
