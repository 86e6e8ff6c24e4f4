/* The runs are merged as JSON, by the type of each member, so that what a newer daemon adds is kept.
 *
 * A sample is an array that has one item for each run: the same node of each report, or null. A row that a
 * run lacks made no calls in it, and so adds 0 to the sums and nothing to the figures for one call. */
#include "client/runs.h"

#include <math.h>
#include <string.h>

#include "client/json-write.h"
#include "client/row-order.h"

typedef enum Merge {
    MERGE_MEAN,          /* over all runs */
    MERGE_MEAN_OF_KNOWN, /* over the runs that have a figure */
    MERGE_SUM,
    MERGE_MAX,
    MERGE_ERROR, /* of a mean of independent means */
} Merge;

/* The rest follow the object that they are in. */
static const struct {
    const char *member;
    Merge merge;
} merges[] = {
    {"tid", MERGE_MAX},
    {"pid", MERGE_MAX},
    {"cpu", MERGE_MAX},
    {"max", MERGE_MAX},
    {"ratios", MERGE_MEAN_OF_KNOWN},
    {"sampling_error", MERGE_ERROR},
};

void runs_done(Runs *runs) {
    for (size_t i = 0; i < runs->count; i++)
        report_free(runs->reports[i]);
    free(runs->reports);
}

int runs_add(Runs *runs, Report *report, Error *error) {
    Report **reports = reallocarray(runs->reports, runs->count + 1, sizeof(Report *));
    if (!reports) {
        report_free(report);
        return error_no_memory(error);
    }
    runs->reports = reports;
    reports[runs->count++] = report;
    return 0;
}

static json_object *at(const json_object *array, size_t index) {
    return json_object_array_get_idx(array, index);
}

static json_object *new_number(double value) {
    if (!isfinite(value))
        return NULL;
    return value == round(value) && fabs(value) < 0x1p63 ? json_object_new_int64((int64_t)value)
                                                         : json_object_new_double(value);
}

static json_object *sample_of(const json_object *objects, const char *member) {
    json_object *sample = json_object_new_array();

    for (size_t i = 0; sample && i < json_length(objects); i++)
        json_object_array_add(sample, json_object_get(json_member(at(objects, i), member)));
    return sample;
}

static json_object *first_known(const json_object *sample) {
    for (size_t i = 0; i < json_length(sample); i++)
        if (at(sample, i))
            return at(sample, i);
    return NULL;
}

static double merge_numbers(const json_object *sample, Merge merge) {
    double sum = 0;
    double squares = 0;
    double most = -INFINITY;
    double known = 0;

    for (size_t i = 0; i < json_length(sample); i++) {
        if (!at(sample, i))
            continue;
        const double value = json_object_get_double(at(sample, i));
        sum += value;
        squares += value * value;
        most = MAX(most, value);
        known++;
    }

    const double results[] = {
        [MERGE_MEAN] = sum / (double)json_length(sample),
        [MERGE_MEAN_OF_KNOWN] = sum / known,
        [MERGE_SUM] = sum,
        [MERGE_MAX] = most,
        [MERGE_ERROR] = sqrt(squares) / known,
    };
    return known > 0 ? results[merge] : NAN;
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than the parser allows */
static json_object *merge_nodes(const json_object *sample, Merge merge) {
    json_object *first = first_known(sample);

    if (json_object_is_type(first, json_type_int) || json_object_is_type(first, json_type_double))
        return new_number(merge_numbers(sample, merge));
    if (json_object_is_type(first, json_type_boolean))
        return json_object_new_boolean(merge_numbers(sample, MERGE_MAX) > 0);
    if (!json_object_is_type(first, json_type_object))
        return json_object_get(first);

    json_object *result = json_object_new_object();
    for (size_t i = 0; result && i < json_length(sample); i++) {
        if (!json_object_is_type(at(sample, i), json_type_object))
            continue;
        json_object_object_foreach(at(sample, i), member, unused) {
            (void)unused;
            if (json_object_object_get_ex(result, member, NULL))
                continue;
            Merge own = merge;
            for (size_t j = 0; j < ARRAY_SIZE(merges); j++)
                if (strcmp(merges[j].member, member) == 0)
                    own = merges[j].merge;
            CLEANUP(json_object_putp) json_object *members = sample_of(sample, member);
            json_object_object_add(result, member, merge_nodes(members, own));
        }
    }
    return result;
}

static json_object *merge_member(const json_object *objects, const char *member, Merge merge) {
    CLEANUP(json_object_putp) json_object *sample = sample_of(objects, member);
    return merge_nodes(sample, merge);
}

static int compare_buckets(const void *a, const void *b) {
    const double low_a = json_number(*(json_object *const *)a, "low");
    const double low_b = json_number(*(json_object *const *)b, "low");
    return (low_a > low_b) - (low_a < low_b);
}

/* The bounds move a little with each run's bias, so a bucket joins the one that holds its middle. */
static void add_bucket(json_object *histogram, const json_object *bucket, size_t n_runs) {
    const double middle = (json_number(bucket, "low") + json_number(bucket, "high")) / 2;
    double calls = json_number(bucket, "calls") / (double)n_runs;
    json_object *home = NULL;

    for (size_t i = 0; !home && i < json_length(histogram); i++)
        if (json_number(at(histogram, i), "low") <= middle && middle <= json_number(at(histogram, i), "high"))
            home = at(histogram, i);
    if (home)
        calls += json_number(home, "calls");
    else if (json_object_deep_copy((json_object *)bucket, &home, NULL) < 0 ||
             json_object_array_add(histogram, home) < 0)
        return;
    json_object_object_add(home, "calls", new_number(calls));
}

static json_object *merge_histograms(const json_object *values) {
    json_object *result = json_object_new_array();

    for (size_t i = 0; result && i < json_length(values); i++) {
        const json_object *histogram = json_member(at(values, i), "histogram");
        for (size_t j = 0; j < json_length(histogram); j++)
            add_bucket(result, at(histogram, j), json_length(values));
    }
    if (result)
        json_object_array_sort(result, compare_buckets);
    return result;
}

/* A run that had the row but could not count the event stays null. */
static json_object *totals_of(const json_object *rows, const json_object *values, const char *member) {
    json_object *totals = sample_of(values, member);

    for (size_t i = 0; i < json_length(totals); i++)
        if (!at(rows, i))
            json_object_array_put_idx(totals, i, json_object_new_int(0));
    return totals;
}

static json_object *merge_value(const json_object *rows, const char *event) {
    CLEANUP(json_object_putp) json_object *all = sample_of(rows, "values");
    CLEANUP(json_object_putp) json_object *values = sample_of(all, event);
    CLEANUP(json_object_putp) json_object *raw_totals = totals_of(rows, values, "raw_total");

    json_object *value = merge_nodes(values, MERGE_MEAN_OF_KNOWN);
    if (!value)
        return NULL;

    json_object *totals = totals_of(rows, values, "total");
    json_object_object_add(value, "total", merge_nodes(totals, MERGE_MEAN_OF_KNOWN));
    if (json_member(value, "raw_total"))
        json_object_object_add(value, "raw_total", merge_nodes(raw_totals, MERGE_MEAN_OF_KNOWN));
    if (json_member(value, "histogram"))
        json_object_object_add(value, "histogram", merge_histograms(values));
    json_object_object_add(value, "run_means", sample_of(values, "mean"));
    json_object_object_add(value, "run_totals", totals);
    return value;
}

static json_object *merge_row(const Report *model, const json_object *rows) {
    json_object *row = merge_nodes(rows, MERGE_MEAN);
    json_object *values = json_member(row, "values");

    for (size_t i = 0; values && i < model->n_events; i++)
        json_object_object_add(values, model->events[i].name, merge_value(rows, model->events[i].name));
    if (json_member(row, "errors"))
        json_object_object_add(row, "run_errors", totals_of(rows, rows, "errors"));
    return row;
}

static void add_net_runs(const Report *model, const json_object *roots, const json_object *merged) {
    CLEANUP(json_object_putp) json_object *nets = sample_of(roots, "scope_net");

    for (size_t i = 0; i < model->n_events; i++) {
        json_object *net = json_member(merged, model->events[i].name);
        CLEANUP(json_object_putp) json_object *values = sample_of(nets, model->events[i].name);
        if (net)
            json_object_object_add(net, "run_totals", sample_of(values, "total"));
    }
}

/* `list` is the offset of a RowList in Report. */
static json_object *merge_rows(const Runs *runs, size_t list) {
    CLEANUP(json_object_putp) json_object *samples = json_object_new_object();
    CLEANUP(buffer_done) Buffer identity = {0};
    if (!samples)
        return NULL;

    for (size_t run = 0; run < runs->count; run++) {
        const RowList *rows = (const RowList *)((const char *)runs->reports[run] + list);
        for (size_t i = 0; i < rows->count; i++) {
            buffer_clear(&identity);
            row_identity(&rows->items[i], &identity);
            json_object *sample = json_member(samples, buffer_text(&identity));
            if (!sample) {
                sample = json_object_new_array();
                if (!sample || json_object_object_add(samples, buffer_text(&identity), sample) < 0)
                    return NULL;
                json_object_array_put_idx(sample, runs->count - 1, NULL);
            }
            json_object_array_put_idx(sample, run, json_object_get(rows->items[i].json));
        }
    }

    json_object *merged = json_object_new_array();
    json_object_object_foreach(samples, unused, rows) {
        (void)unused;
        if (merged)
            json_object_array_add(merged, merge_row(runs->reports[0], rows));
    }
    return merged;
}

/* Each event as the first run in which it had trouble saw it. */
static json_object *merge_events(const Runs *runs) {
    json_object *events = json_object_new_array();

    for (size_t i = 0; events && i < runs->reports[0]->n_events; i++) {
        size_t run = 0;
        while (run + 1 < runs->count && strcmp(runs->reports[run]->events[i].status, "counting") == 0)
            run++;
        json_object_array_add(events,
                              json_object_get(at(json_member(runs->reports[run]->json, "events"), i)));
    }
    return events;
}

static json_object *merge_warnings(const Runs *runs) {
    CLEANUP(string_list_done) StringList seen = {0};
    json_object *warnings = json_object_new_array();

    for (size_t run = 0; warnings && run < runs->count; run++)
        for (size_t i = 0; i < runs->reports[run]->warnings.count; i++) {
            const char *warning = runs->reports[run]->warnings.items[i];
            if (!string_list_contains(&seen, warning) && string_list_add(&seen, warning) == 0)
                json_object_array_add(warnings, json_object_new_string(warning));
        }
    return warnings;
}

static json_object *merge_reports(const Runs *runs, const Options *options) {
    static const struct {
        const char *member;
        size_t offset;
    } lists[] = {
        {"rows", offsetof(Report, rows)},
        {"regions", offsetof(Report, regions)},
        {"thread_totals", offsetof(Report, thread_totals)},
    };
    const Report *model = runs->reports[0];
    CLEANUP(json_object_putp) json_object *roots = json_object_new_array();

    for (size_t i = 0; roots && i < runs->count; i++)
        json_object_array_add(roots, json_object_get(runs->reports[i]->json));
    json_object *root = merge_nodes(roots, MERGE_MEAN_OF_KNOWN);
    if (!root)
        return NULL;

    CLEANUP(json_object_putp) json_object *totals = sample_of(roots, "totals");
    json_object_object_add(root, "runs", new_number((double)runs->count));
    json_object_object_add(root, "events", merge_events(runs));
    json_object_object_add(root, "totals", merge_row(model, totals));
    json_object_object_add(root, "lost", merge_member(roots, "lost", MERGE_SUM));
    json_object_object_add(root, "warnings", merge_warnings(runs));
    add_net_runs(model, roots, json_member(root, "scope_net"));
    for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
        if (json_member(root, lists[i].member))
            json_object_object_add(root, lists[i].member, merge_rows(runs, lists[i].offset));

    json_object *rows = json_member(root, "rows");
    rows_sort(rows, model, options->sort);
    if (options->limit > 0 && json_length(rows) > options->limit) {
        const size_t omitted = json_length(rows) - options->limit;
        json_object_array_del_idx(rows, options->limit, omitted);
        json_object_object_add(root, "rows_omitted", new_number((double)omitted));
    }
    return root;
}

int runs_merge(const Runs *runs, const Options *options, Report **ret, Error *error) {
    CLEANUP(json_object_putp) json_object *root = merge_reports(runs, options);
    CLEANUP(buffer_done) Buffer text = {0};

    json_add_text(&text, root);
    if (!root || text.failed)
        return error_no_memory(error);
    return report_parse(text.data, text.length, "the mean of the runs", ret, error);
}
