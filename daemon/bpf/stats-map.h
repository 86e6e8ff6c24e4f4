#pragma once

#include "daemon/bpf/probe.h"

/* A profile's sums by site, mapped into the daemon. */
typedef struct StatsMap StatsMap;

/* What all CPUs have added to a site so far, modulo 2^64. */
typedef struct SiteSums {
    Counts counts;
    SiteInfo info;
    Sums sums[GROUPS_MAX];
    Sums rowless[GROUPS_MAX];
    Sums drawn[GROUPS_MAX];
    Moments moments[SOURCES_MAX];
} SiteSums;

uint64_t stats_map_counts_bytes(unsigned cpu_limit);

/* Also sets the number of columns in the profile's configuration. */
int stats_map_new(Probe *probe, unsigned profile, unsigned columns, StatsMap **ret, Error *error);
/* Makes this the primary profile, whose calls are the cheapest to count, unless there is one. It then stays
 * so. */
void stats_map_offer_primary(StatsMap *stats);
/* Has the profile measure one call in so many. */
void stats_map_set_period(StatsMap *stats, unsigned site, uint16_t period);
/* Returns once the probe has stopped using it. */
void stats_map_free(StatsMap *stats);

uint64_t stats_map_bytes(const StatsMap *stats);
ProfileStats stats_map_profile(const StatsMap *stats);
/* Has the probe send NOTIFY_SWEEP when it makes the row after so many. */
void stats_map_plan_sweep(StatsMap *stats, uint64_t rows_made);
/* Whether anything may have been counted there. */
bool stats_map_has_site(const StatsMap *stats, unsigned site);
/* A call that is counted meanwhile may be seen begun and not ended, but never the reverse. */
void stats_map_read(const StatsMap *stats, unsigned site, SiteSums *ret);
/* One of those sums, for a fraction of the cost. */
uint64_t stats_map_calls(const StatsMap *stats, unsigned site);
Moments stats_map_moments(const StatsMap *stats, unsigned site, unsigned column);
/* False when the site has none. The column after the last is that of the errnos. */
bool stats_map_histogram(const StatsMap *stats, unsigned site, unsigned column,
                         double ret[HISTOGRAM_BUCKETS]);
