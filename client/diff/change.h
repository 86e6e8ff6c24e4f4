#pragma once

#include "client/report.h"

/* The chance of any false alarm in one column of a comparison, or among its rules. */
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
} Quantity;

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
    double noise;     /* the standard error of their difference */
    double p;         /* the chance of such a difference between like runs */
    bool near_bias;   /* on either side */
    bool within_bias; /* the two calibrations differ by enough to explain it */
} Change;

const char *quantity_name(Quantity quantity);

/* `event` is ignored for calls. Returns 0 or -ENOMEM. */
int change_measure(const Selection sides[static SIDE_COUNT], const char *event, Quantity quantity,
                   Change *ret);
/* Corrects each p for the number of changes that were looked at together. With `sizes`, the larger get the
 * more sensitive test. Returns 0 or -ENOMEM. */
int changes_correct(Change *const *changes, const double *sizes, size_t count);

/* 0.05 for a rise of 5%. Infinite for a rise from nothing. */
double change_relative(const Change *change);
/* Whether neither noise nor calibration explains it. Never so when the noise is unknown. */
bool change_is_real(const Change *change);
