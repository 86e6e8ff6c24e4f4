#pragma once

#include "daemon/bpf/stats-map.h"
#include "daemon/store/row.h"

/* A profile's sums by site since its start. The probe's wrap around, so each update adds what has changed
 * since the last. Start with {.rows.columns = N, .is_sampled = …}. */
typedef struct Totals {
    RowSet rows; /* one for each site that was used, and a ROW_OTHER for what found no row by key */
    bool is_sampled;
    SiteSums *last[SITES];
} Totals;

typedef enum TotalsPart {
    TOTALS_ALL,
    TOTALS_CALLED, /* the sites in which a call has begun since they were last read */
} TotalsPart;

void totals_done(Totals *totals);
/* After a failure nothing is lost: the next call takes in the rest. */
int totals_update(Totals *totals, const StatsMap *stats, TotalsPart part);
int totals_update_site(Totals *totals, unsigned site, const SiteSums *now);
