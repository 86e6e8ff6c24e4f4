#pragma once

#include "client/options.h"
#include "client/output/format.h"
#include "lib/report/report.h"

/* How figures and events are written in tables. */

typedef struct Title {
    char text[80];
} Title;

/* "CYCLES", and with a suffix such as "/CALL" the event's short name: "CYC/CALL". */
Title event_title(const char *event, const char *suffix);

/* The TSC ticks at a fixed rate, so tables leave out the one that `auto` adds unless it is asked for. */
bool event_repeats_cpu_time(const ReportEvent *event);
/* By -e or --sort. */
bool event_is_named(const ReportEvent *event, const Options *options);
bool event_is_shown(const ReportEvent *event, const Options *options);

/* One of a value's figures: "<not counted>", "-" for a row that has nothing to count, or the amount. */
Figure cell_amount(const ReportRow *row, const ReportEvent *event, const ReportValue *value, double amount);
/* The same for the cost of one call, which gets a '~' when it is near the bias. */
Figure cell_per_call(const ReportRow *row, const ReportEvent *event, const ReportValue *value, double amount);
Figure cell_near_bias(Figure figure, bool near_bias);
/* A PID, TID or CPU. */
Figure cell_id(double id);
/* Whether some call of the row has finished under measurement, so that a missing value is a counter's fault.
 */
bool row_has_samples(const ReportRow *row);
/* The standard deviation of the runs' means, as a share of their mean. NAN with fewer than two. */
double value_noise(const ReportValue *value);
