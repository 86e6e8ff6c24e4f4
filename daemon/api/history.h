#pragma once

#include "daemon/api/input/parameters.h"
#include "daemon/api/request.h"
#include "lib/stacks/export.h"

typedef struct HistoryReply {
    bool is_series;
    const StackFormat *stacks; /* NULL for the report */
} HistoryReply;

/* Returns 1 if history is to answer, after taking the parameters over; 0 if the live totals can. */
int history_serve(Request *request, Profile *profile, ReportParameters *parameters, HistoryReply kind,
                  Error *error);
/* The member of the status. */
void history_write_status(const Request *request, JsonWriter *writer);
