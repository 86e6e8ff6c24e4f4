#include "daemon/store/totals.h"

#include <math.h>
#include <string.h>

#include "daemon/bpf/sites.h"
#include "lib/util/clock.h"

void totals_done(Totals *totals) {
    row_set_done(&totals->rows);
    for (unsigned site = 0; site < SITES; site++)
        free(totals->last[site]);
}

static SiteSums difference(const SiteSums *now, const SiteSums *before) {
    SiteSums change = *now;
    for (size_t i = 0; i < sizeof(SiteSums) / sizeof(__u64); i++)
        ((__u64 *)&change)[i] -= ((const __u64 *)before)[i];
    return change;
}

static void add_sums(Row *row, unsigned columns, const Sums groups[GROUPS_MAX]) {
    row->measured += (double)groups[0].measured;
    row->sum.weight += (double)groups[0].weight;
    row->sum.switches += (double)groups[0].switches;
    row->sum.bytes += (double)groups[0].bytes;
    for (unsigned column = 0; column < columns; column++) {
        const Sums *sums = &groups[column / GROUP_COLUMNS];
        row->columns[column].weight += (double)sums->weight;
        row->columns[column].raw += (double)sums->raw[column % GROUP_COLUMNS];
        row->columns[column].bias += ldexp((double)sums->bias[column % GROUP_COLUMNS], -BIAS_SHIFT);
    }
}

/* The probe does not sum which of these calls lacked a column; see row_complete_drawn(). */
static void add_drawn(Row *row, unsigned columns, const Sums groups[GROUPS_MAX], __u64 runnable) {
    row->drawn.weight += (double)groups[0].weight;
    row->drawn.switches += (double)groups[0].switches;
    row->drawn.bytes += (double)groups[0].bytes;
    row->drawn.runnable += (double)(int64_t)runnable;
    for (unsigned column = 0; column < columns; column++) {
        const Sums *sums = &groups[column / GROUP_COLUMNS];
        row->columns[column].drawn.raw += (double)sums->raw[column % GROUP_COLUMNS];
        row->columns[column].drawn.bias += ldexp((double)sums->bias[column % GROUP_COLUMNS], -BIAS_SHIFT);
    }
}

static void add_site(const Totals *totals, Row *row, const SiteSums *change) {
    const Counts *counts = &change->counts;
    const double measured = (double)change->sums[0].measured;
    const double started = site_kind(row->key.site) == SITE_TIMESLICE ? measured : (double)counts->started;

    add_sums(row, totals->rows.columns, change->sums);
    row->sum.excess_weight += (double)change->info.excess_weight;
    row->sum.excess_bytes += (double)change->info.excess_bytes;
    row->sum.excess_timer += (double)change->info.excess_timer * NS_PER_US;
    row->sum.runnable += (double)(int64_t)change->info.runnable;
    row->count.calls += (double)counts->calls;
    row->count.errors += (double)counts->errors;
    row->count.interrupted += (double)counts->interrupted;
    row->count.denied += (double)counts->denied;
    row->count.lost += (double)counts->lost;
    row->count.runtime += (double)counts->runtime;
    row->count.in_flight += started - measured - (double)counts->lost;
    /* Where every call is chosen, one that seems not to be is a few instructions from it. */
    if (totals->is_sampled && site_is_sampled(row->key.site))
        row->count.unchosen += (double)counts->calls - started;
    else
        row->count.in_flight += (double)counts->calls - started;

    for (unsigned column = 0; column < totals->rows.columns; column++) {
        const Moments *moments = &change->moments[column];
        row->columns[column].weight -= (double)moments->missing;
        row->columns[column].lone += (double)moments->lone;
        row->columns[column].excess += (double)moments->excess;
        for (int size = 0; size < SQUARE_SUMS; size++)
            row->columns[column].squares += ldexp((double)moments->squares[size], size * SQUARE_SHIFT);
    }

    add_drawn(row, totals->rows.columns, change->drawn, change->info.drawn_runnable);
    add_drawn(row, totals->rows.columns, change->rowless, change->info.rowless_runnable);
    if (site_kind(row->key.site) == SITE_TIMESLICE)
        row_mark_drawn(row, totals->rows.columns);
}

static void add_rowless(const Totals *totals, Row *row, const SiteSums *change) {
    add_sums(row, totals->rows.columns, change->rowless);
    row->count.calls += (double)change->rowless[0].weight;
    row->count.errors += (double)change->info.rowless_errors;
    row->sum.runnable += (double)(int64_t)change->info.rowless_runnable;
    for (unsigned column = 0; column < totals->rows.columns; column++)
        row->columns[column].weight -= (double)change->moments[column].rowless_missing;
    row_mark_drawn(row, totals->rows.columns);
}

int totals_update_site(Totals *totals, unsigned site, const SiteSums *now) {
    if (!totals->last[site])
        totals->last[site] = calloc(1, sizeof(SiteSums));
    if (!totals->last[site])
        return -ENOMEM;
    if (memcmp(now, totals->last[site], sizeof(SiteSums)) == 0)
        return 0;

    bool overflowed = false;
    for (unsigned group = 0; group < GROUPS_MAX; group++)
        overflowed |= now->rowless[group].measured != 0;
    Row *row = row_set_ensure(&totals->rows, &(RowKey){.site = site});
    Row *rowless =
        overflowed ? row_set_ensure(&totals->rows, &(RowKey){.site = site, .flags = ROW_OTHER}) : NULL;
    if (!row || (overflowed && !rowless))
        return -ENOMEM;

    const SiteSums change = difference(now, totals->last[site]);
    add_site(totals, row, &change);
    if (rowless)
        add_rowless(totals, rowless, &change);
    *totals->last[site] = *now;
    return 0;
}

static bool has_new_calls(const Totals *totals, const StatsMap *stats, unsigned site) {
    return !totals->last[site] || totals->last[site]->counts.calls != stats_map_calls(stats, site);
}

int totals_update(Totals *totals, const StatsMap *stats, TotalsPart part) {
    for (unsigned site = 0; site < SITES; site++) {
        if (!stats_map_has_site(stats, site) ||
            (part == TOTALS_CALLED && !has_new_calls(totals, stats, site)))
            continue;
        SiteSums now;
        stats_map_read(stats, site, &now);
        const int r = totals_update_site(totals, site, &now);
        if (r < 0)
            return r;
    }
    return 0;
}
