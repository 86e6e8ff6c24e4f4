/* Rows by syscall or region alone, from the sums that cannot fill up. */

#include <math.h>

#include "bpf/formulas.h"
#include "daemon/profile/build.h"

/* The inverse of errno_bucket(). */
static uint32_t bucket_errno(unsigned bucket) {
    return bucket < 256 ? bucket : bucket + 256;
}

/* The measured failures say which errnos there were, and the count says how many in all. */
static int add_errnos(const Build *build, Line *line, const Row *row) {
    double weights[HISTOGRAM_BUCKETS];
    double sum = 0;

    line->has_errnos = row->count.errors <= 0 || row->measured <= 0;
    if (line->has_errnos || !span_histogram(&build->span, row->key.slot, build->span.slots.columns, weights))
        return 0;
    line->has_errnos = true;
    for (unsigned i = 0; i < HISTOGRAM_BUCKETS; i++)
        sum += weights[i];

    double before = 0;
    for (unsigned i = 0; i < HISTOGRAM_BUCKETS; i++) {
        if (weights[i] <= 0)
            continue;
        const double scale = line->estimated ? row->count.errors / sum : 1;
        const double calls = round((before + weights[i]) * scale) - round(before * scale);
        before += weights[i];
        if (line_add_errno(line, bucket_errno(i), calls) < 0)
            return -ENOMEM;
    }
    return 0;
}

static int add_line(Build *build, const Row *row) {
    const unsigned slot = row->key.slot;
    const unsigned columns = build->span.slots.columns;

    Line *line =
        sheet_line(sheet_for(build->report, slot), &(RowKey){.slot = slot == SLOT_QUANTUM ? 0 : slot});
    if (!line)
        return -ENOMEM;
    row_add(line->row, row, columns, (Scale){.measured = 1, .count = 1, .sum = row_factor(row)});
    line->estimated = row_is_thinned(row);
    if (slot == SLOT_QUANTUM)
        return 0;

    line->has_bytes = probe_config(build->profile->engine->probe)->rules[slot].flags & RULE_BYTES;
    if (line_add_extras(line, columns) < 0)
        return -ENOMEM;
    for (unsigned column = 0; column < columns; column++)
        line->extras[column].sampling_error = row_sampling_error(row, column);
    return add_errnos(build, line, row);
}

int build_slot_lines(Build *build) {
    FOR_EACH_ROW(row, &build->span.slots)
        if (row->key.kind == 0 && build->wanted[row->key.slot] && !build_needs_finer(build, row->key.slot) &&
            add_line(build, row) < 0)
            return -ENOMEM;
    return 0;
}

static int add_distribution(const Build *build, Line *line, unsigned column) {
    const unsigned slot = line->row->key.slot;
    const Spread *spread = arena_spread(build->profile->arena, slot, column);
    Extra *extra = &line->extras[column];
    double weights[HISTOGRAM_BUCKETS];

    if (spread->max == 0 || line->row->columns[column].weight <= 0)
        return 0;
    const double max = (double)(spread->max - 1);
    const double min = spread->min != 0 ? (double)~spread->min : 0;
    if (!build->span.since && !build->span.until)
        extra->max = max;
    if (!span_histogram(&build->span, slot, column, weights))
        return 0;
    extra->p50 = histogram_quantile(weights, 0.5, min, max);
    extra->p99 = histogram_quantile(weights, 0.99, min, max);
    if (!build->query->histograms)
        return 0;

    const double factor = row_factor(row_set_find(&build->span.slots, &line->row->key));
    extra->histogram = malloc(sizeof(weights));
    for (unsigned i = 0; extra->histogram && i < HISTOGRAM_BUCKETS; i++)
        extra->histogram[i] = weights[i] * factor;
    return extra->histogram ? 0 : -ENOMEM;
}

int build_distributions(Build *build, Sheet *sheet) {
    for (size_t i = 0; i < sheet->count; i++) {
        Line *line = &sheet->lines[i];
        if (!line->extras || build_needs_finer(build, line->row->key.slot))
            continue;
        for (unsigned column = 0; column < sheet->rows.columns; column++)
            if (add_distribution(build, line, column) < 0)
                return -ENOMEM;
    }
    return 0;
}
