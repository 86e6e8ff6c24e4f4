#include "daemon/history/answer/series.h"

#include <math.h>
#include <string.h>

#include "daemon/history/answer/answer.h"
#include "daemon/report/filter.h"
#include "lib/report/write.h"

typedef enum Quantity {
    QUANTITY_CALLS,
    QUANTITY_ERRORS,
    QUANTITY_TOTAL,
    QUANTITIES,
} Quantity;

typedef struct Amounts {
    double of[QUANTITIES];
} Amounts;

typedef struct Line {
    const Entry *row; /* NULL for the sum of all, and for the rest */
    double total;
    Amounts *points;
} Line;

typedef struct Series {
    Report *report;
    Window whole; /* in the coarsest steps, to choose the lines */
    Cover cover;
    size_t event;
    int64_t first_ms;
    int64_t step_ms;
    size_t n_points;
    double *seconds;
    Line *lines; /* the chosen rows, then the rest, then the sum */
    size_t n_rows;
    bool has_rest;
} Series;

static void series_done(Series *series) {
    report_freep(&series->report);
    window_done(&series->whole);
    cover_done(&series->cover);
    free(series->lines);
}

static size_t points_between(int64_t from_ms, int64_t to_ms, int64_t step_ms) {
    return (size_t)((to_ms + step_ms - 1) / step_ms - from_ms / step_ms);
}

/* Takes the finest tier that gives few enough points, and that history still has. */
static int plan_points(Series *series, Archive *archive, const Question *question, int64_t step_ms) {
    unsigned tier = 0;

    while (tier + 1 < TIERS && (step_ms > 0 ? tiers[tier].step_ms < step_ms
                                            : points_between(question->from_ms, question->to_ms,
                                                             tiers[tier].step_ms) > SERIES_POINTS_DEFAULT))
        tier++;
    for (bool is_gone = true; is_gone; tier++) {
        cover_done(&series->cover);
        series->cover = (Cover){.from_ms = question->from_ms, .to_ms = question->to_ms, .coarsest = tier};
        const int r = cover_plan(&series->cover, archive, question);
        if (r < 0)
            return r;
        is_gone = false;
        for (size_t i = 0; i < series->cover.count; i++)
            is_gone |= series->cover.pieces[i].tier > tier;
        series->step_ms = tiers[tier].step_ms;
    }
    series->first_ms = question->from_ms / series->step_ms * series->step_ms;
    series->n_points = points_between(question->from_ms, question->to_ms, series->step_ms);
    return 0;
}

static int compare_lines(const void *a, const void *b) {
    return ORDER(((const Line *)b)->total, ((const Line *)a)->total);
}

static int choose_lines(Series *series, size_t most) {
    const Tabulation *table = &series->whole.table;
    const size_t slot = slot_of_event(series->report, series->event);
    const char *fields[ROW_FIELDS + 1];
    size_t count = 0;

    series->lines = calloc(HASH_COUNT(table->rows.first) + 2, sizeof(Line));
    if (!series->lines)
        return -ENOMEM;
    FOR_EACH_ENTRY(entry, &table->rows) {
        entry_fields(entry, fields, ARRAY_SIZE(fields));
        if (tabulation_shows(table, entry) && *fields[FIELD_OTHER])
            series->has_rest = true;
        else if (tabulation_shows(table, entry))
            series->lines[count++] = (Line){entry, fmax(row_total(entry->figures, slot), 0), NULL};
    }
    qsort(series->lines, count, sizeof(Line), compare_lines);
    series->n_rows = MIN(count, most);
    series->has_rest |= count > most;
    series->lines[series->n_rows].row = series->lines[series->n_rows + 1].row = NULL;

    for (size_t i = 0; i < series->n_rows + 2; i++)
        series->lines[i].points = report_allocate(series->report, series->n_points, sizeof(Amounts));
    series->seconds = report_allocate(series->report, series->n_points, sizeof(double));
    return series->report->out_of_memory ? -ENOMEM : 0;
}

/* Shares an amount out among the points that its time overlaps. They are `stride` doubles apart. */
static void spread(const Series *series, double *points, size_t stride, int64_t from_ms, int64_t to_ms,
                   double amount) {
    for (int64_t i = MAX(from_ms - series->first_ms, 0) / series->step_ms; i < (int64_t)series->n_points;
         i++) {
        const int64_t start_ms = series->first_ms + i * series->step_ms;
        const int64_t overlap_ms = MIN(to_ms, start_ms + series->step_ms) - MAX(from_ms, start_ms);
        if (overlap_ms <= 0)
            break;
        points[(size_t)i * stride] += amount * (double)overlap_ms / (double)(to_ms - from_ms);
    }
}

/* No call that the profile saw began earlier. */
static int64_t profile_start_ms(const Cover *cover, const Piece *piece) {
    const Run *run = &cover->runs[piece->run];

    while (run > cover->runs && strcmp(run[-1].instance, run->instance) == 0)
        run--;
    return run->start_ms;
}

/* A call's time is recorded when it ends. That of long waits goes back to when they were waited. */
static void add_row(const Series *series, const Piece *piece, const double *row, bool has_callers,
                    Amounts *points) {
    const Run *run = &series->cover.runs[piece->run];
    const bool was_seen =
        has_callers && (!run->lacks_syscalls || row[ROW_CALLS] > 0 || row[ROW_MEASURED] > 0);
    const bool counts = was_seen && report_counts_calls(run->description);
    const size_t slot = slot_of_event(series->report, series->event);
    const bool is_known = was_seen && run->fit.slots[slot] >= 0 && (counts || slot == TIME_CPU);
    const double total = is_known ? row_total(row, slot) : NAN;
    const bool has_waited = (slot == TIME_WALL || slot == TIME_BLOCKED) && row[ROW_LONG_CALLS] >= 0.5;
    const double waited = has_waited ? fmax(fmin(row[ROW_LONG_NS], total), 0) : 0;
    const double amounts[QUANTITIES] = {counts ? row[ROW_CALLS] : NAN, counts ? row[ROW_ERRORS] : NAN,
                                        total - waited};

    for (Quantity quantity = 0; quantity < QUANTITIES; quantity++)
        spread(series, &points->of[quantity], QUANTITIES, piece->start_ms, piece->end_ms, amounts[quantity]);
    if (waited > 0) {
        const int64_t each_ms = (int64_t)fmin(waited / row[ROW_LONG_CALLS] / NS_PER_MS, TIME_MS_MAX);
        const int64_t from_ms =
            MAX((piece->start_ms + piece->end_ms) / 2 - each_ms, profile_start_ms(&series->cover, piece));
        spread(series, &points->of[QUANTITY_TOTAL], QUANTITIES, MIN(from_ms, piece->start_ms), piece->end_ms,
               waited);
    }
}

static int add_piece(const Series *series, Archive *archive, const Question *question, const Piece *piece) {
    const size_t n_events = series->report->n_events;
    const Fit alike = fit_alike(n_events);
    CLEANUP(tabulation_done) Tabulation table;
    CLEANUP(step_done) Step step;

    step_init(&step, n_events);
    tabulation_init(&table, n_events);
    const int r =
        cover_read_piece(&series->cover, piece, archive, question, question_row_sections(question), &step)
            ?: tabulate(&step, question, &table);
    const bool has_callers =
        table.all[ROW_MEASURED] < 1 || table.unnamed[ROW_MEASURED] < table.all[ROW_MEASURED];
    for (const Line *line = series->lines; r == 0 && line < series->lines + series->n_rows; line++) {
        const double *row = figures_find_key(&table.rows, line->row->hh.key, line->row->hh.keylen);
        add_row(series, piece, row, has_callers, line->points);
        row_figures_add(table.sum, row, n_events, &alike, -1);
    }
    add_row(series, piece, table.sum, has_callers || !filter_keys(&question->query),
            series->lines[series->n_rows].points);
    spread(series, series->seconds, 1, piece->start_ms, piece->end_ms,
           (double)piece->measured_ms / SECOND_MS);
    return r;
}

static void write_points(const Series *series, const Amounts *points, JsonWriter *writer) {
    static const char *const names[QUANTITIES] = {"calls", "errors", "total"};

    for (Quantity quantity = 0; quantity < QUANTITIES; quantity++) {
        jw_array_begin(writer, names[quantity]);
        for (size_t i = 0; i < series->n_points; i++)
            jw_whole(writer, NULL, series->seconds[i] > 0 ? points[i].of[quantity] : NAN);
        jw_array_end(writer);
    }
}

static void write_line(const Series *series, const Line *line, JsonWriter *writer) {
    ReportRow row = {.has_keys = key_list_mask(&series->report->by), .other = true};

    FOR_EACH_KEY(key, row.has_keys)
        row.keys[key].text = REPORT_OTHER;
    if (line->row)
        row_take_keys(series->report, line->row, &row);
    jw_object_begin(writer, NULL);
    report_write_keys(&row, writer);
    jw_bool(writer, "other", row.other);
    write_points(series, line->points, writer);
    jw_object_end(writer);
}

static double add_known(double a, double b) {
    return isnan(a) ? b : isnan(b) ? a : a + b;
}

static void write_series(const Series *series, Buffer *reply) {
    Report *report = series->report;
    const ReportHistory history = cover_describe(&series->cover, report);
    Amounts *sum = series->lines[series->n_rows + 1].points;
    JsonWriter writer = {.buffer = reply};

    jw_object_begin(&writer, NULL);
    jw_string(&writer, "profile", report->profile);
    jw_string(&writer, "event", report->events[series->event].name);
    jw_string(&writer, "unit", report->events[series->event].unit);
    report_write_by(report, &writer);
    jw_int(&writer, "step", series->step_ms / SECOND_MS);
    jw_array_begin(&writer, "times");
    for (size_t i = 0; i < series->n_points; i++)
        jw_int(&writer, NULL, (series->first_ms + (int64_t)i * series->step_ms) / SECOND_MS);
    jw_array_end(&writer);
    jw_array_begin(&writer, "seconds");
    for (size_t i = 0; i < series->n_points; i++)
        jw_double(&writer, NULL, series->seconds[i]);
    jw_array_end(&writer);

    jw_array_begin(&writer, "series");
    for (const Line *line = series->lines; line <= series->lines + series->n_rows; line++) {
        if (line->row || series->has_rest)
            write_line(series, line, &writer);
        for (size_t i = 0; i < series->n_points; i++)
            for (Quantity quantity = 0; quantity < QUANTITIES; quantity++)
                sum[i].of[quantity] = line == series->lines
                                          ? line->points[i].of[quantity]
                                          : add_known(sum[i].of[quantity], line->points[i].of[quantity]);
    }
    jw_array_end(&writer);
    jw_object_begin(&writer, "totals");
    write_points(series, sum, &writer);
    jw_object_end(&writer);
    report_write_history(&history, &writer);
    jw_object_end(&writer);
    buffer_add(reply, "\n");
    reply->failed |= report->out_of_memory;
}

int history_series(Archive *archive, const Question *question, const char *event, int64_t step_ms,
                   Buffer *reply, Error *error) {
    CLEANUP(series_done)
    Series series = {
        .whole.cover = {.from_ms = question->from_ms, .to_ms = question->to_ms, .coarsest = TIERS - 1}};

    int r = answer_begin(question, &series.report)
                ?: plan_points(&series, archive, question, step_ms)
                ?: cover_plan(&series.whole.cover, archive, question);
    if (r < 0)
        return answer_failed(archive, r, error);
    if (series.n_points > SERIES_POINTS_MAX)
        return error_set(
            error, EINVAL, "bad-parameter",
            "that makes %zu points, and the limit is %d. Ask for a shorter window or a longer step",
            series.n_points, SERIES_POINTS_MAX);

    cover_add_events(&series.cover, series.report);
    cover_fit(&series.cover, series.report);
    const int index = event ? report_find_event(series.report, event) : report_cost_event(series.report);
    series.event = (size_t)MAX(index, 0);
    r = window_read(archive, question, series.report, question_row_sections(question), &series.whole)
            ?: choose_lines(&series, question->query.limit ?: SERIES_LINES_DEFAULT);
    for (size_t i = 0; r == 0 && i < series.cover.count; i++)
        r = add_piece(&series, archive, question, &series.cover.pieces[i]);
    if (r < 0)
        return answer_failed(archive, r, error);
    write_series(&series, reply);
    return 0;
}
