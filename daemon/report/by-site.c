/* Rows by syscall or region alone, from the sums that cannot fill up. */

#include <math.h>

#include "daemon/report/steps.h"

/* The measured failures say which errnos there were, and the count says how many in all. */
static int add_errnos(const Build *build, TableRow *row, const Row *site) {
    double weights[HISTOGRAM_BUCKETS];
    double sum = 0;
    double before = 0;

    if (site->count.errors <= 0 || site->measured <= 0)
        return 0;
    row->lacks_errnos =
        !time_range_histogram(&build->range, site->key.site, build->range.sites.columns, weights);
    for (unsigned i = 0; !row->lacks_errnos && i < HISTOGRAM_BUCKETS; i++)
        sum += weights[i];

    for (unsigned i = 0; sum > 0 && i < HISTOGRAM_BUCKETS; i++) {
        const double scale = row->estimated ? site->count.errors / sum : 1;
        const double calls = round((before + weights[i]) * scale) - round(before * scale);
        before += weights[i];
        if (calls > 0 && table_row_add_errno(row, bucket_errno(i), calls) < 0)
            return -ENOMEM;
    }
    return 0;
}

void build_add_site(const Build *build, const Row *site, Row *sums) {
    const Factors *factors = build->plans[site->key.site].factors;
    const unsigned columns = build->range.sites.columns;
    Row unclaimed;

    row_add(sums, site, columns, (Scale){1, factors, .has_exact_counts = true});
    if (!factors)
        return;
    time_range_unclaimed(&build->range, site, &unclaimed);
    row_add(sums, &unclaimed, columns, SCALE_PLUS);
}

int build_by_site(Build *build) {
    FOR_EACH_ROW(site, &build->range.sites) {
        const SitePlan *plan = &build->plans[site->key.site];
        if (site->key.flags != 0 || !plan->wanted || plan->by_key)
            continue;

        TableRow *row = table_row(&build->tables[plan->kind], &site->key);
        if (!row)
            return -ENOMEM;
        build_add_site(build, site, row->sums);
        row->is_whole_site = true;
        row->estimated = plan->is_sampled;
        row->has_bytes = plan->returns_bytes;
        if (add_errnos(build, row, site) < 0)
            return -ENOMEM;
    }
    return 0;
}
