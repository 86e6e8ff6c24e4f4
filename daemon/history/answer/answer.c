#include "daemon/history/answer/answer.h"

#include <math.h>
#include <string.h>

#include "lib/report/read.h"
#include "lib/report/sort.h"

/* How far a window may grow beyond a step at each end, before the report warns of it. */
#define GROWTH_TOLERANCE 0.2

void window_done(Window *window) {
    cover_done(&window->cover);
    step_done(&window->sum);
    tabulation_done(&window->table);
}

int answer_failed(Archive *archive, int r, Error *error) {
    if (archive_check(archive, r) == -ENOMEM)
        return error_no_memory(error);
    return error_set(error, -r, "internal", "cannot read history: %s",
                     r == -EBADMSG ? "its file was damaged, and has been set aside. See 'pmusys status'"
                                   : strerror(-r));
}

int answer_begin(const Question *question, Report **ret) {
    const char *description = question->source.description;

    const int r = report_parse(description, strlen(description), "", ret, &(Error){0});
    if (r < 0)
        return -ENOMEM;
    Report *report = *ret;
    report->by = question->query.by;
    for (ReportEvent *event = report->events; event < report->events + report->n_events; event++)
        if (event_is_stored(event)) {
            event->status = counter_status_name(COUNTER_NOT_COUNTED);
            event->reason = "the profile did not have it at that time";
            event->counted = false;
        }
    for (size_t i = 0; i < question->ratios.count; i++)
        report_ratio(report, question->ratios.items[i].name);
    return 0;
}

static int nothing_measured(const Cover *cover, const char *when, Error *error) {
    IsoTime times[3];

    return error_set(error, ENOENT, "no-history",
                     "nothing was measured %sfrom %s to %s. History begins at %s", when,
                     iso_time((uint64_t)cover->from_ms * NS_PER_MS, &times[0]),
                     iso_time((uint64_t)cover->to_ms * NS_PER_MS, &times[1]),
                     iso_time((uint64_t)cover->runs[0].start_ms * NS_PER_MS, &times[2]));
}

static int plan_window(Archive *archive, const Question *question, int64_t from_ms, Cover *cover,
                       Error *error) {
    cover_done(cover);
    *cover = (Cover){
        .from_ms = from_ms,
        .to_ms = question->to_ms,
        .coarsest = TIERS - 1,
        .boot = question->versus == VERSUS_BOOT ? question->source.boot : NULL,
    };
    const int r = cover_plan(cover, archive, question);
    return r < 0              ? answer_failed(archive, r, error)
           : cover->count > 0 ? 0
                              : nothing_measured(cover, cover->boot ? "in this boot " : "", error);
}

static int plan_before(Archive *archive, const Question *question, const Cover *after, Cover *cover,
                       Error *error) {
    const int64_t start_ms = MIN(after->start_ms, question->from_ms ?: INT64_MAX);
    const int64_t length_ms = MAX(after->end_ms, question->to_ms) - start_ms;

    *cover = (Cover){.from_ms = MAX(start_ms - length_ms, 0), .to_ms = start_ms, .coarsest = TIERS - 1};
    if (question->versus == VERSUS_BOOT) {
        *cover = (Cover){.to_ms = TIME_MS_MAX, .coarsest = TIERS - 1};
        for (const Run *run = after->runs; run < after->latest; run++)
            if (strcmp(run->boot, after->boot) != 0)
                cover->boot = run->boot;
        if (!cover->boot)
            return error_set(error, ENOENT, "no-history", "history has no earlier boot%s",
                             archive->database.lock < 0 ? ", since it is kept in memory" : "");
    }
    const int r = cover_plan(cover, archive, question);
    return r < 0              ? answer_failed(archive, r, error)
           : cover->count > 0 ? 0
                              : nothing_measured(cover, "in the window before, ", error);
}

int window_read(Archive *archive, const Question *question, const Report *report, unsigned sections,
                Window *window) {
    step_init(&window->sum, report->n_events);
    tabulation_init(&window->table, report->n_events);
    cover_fit(&window->cover, report);
    return cover_read(&window->cover, archive, question, sections, &window->sum)
               ?: tabulate(&window->sum, question, &window->table);
}

static void describe(const Cover *cover, const Question *question, Report *report) {
    const Report *latest = cover->latest->description;
    const ReportHost *host = &latest->host;

    report->host = (ReportHost){report_keep(report, host->name), report_keep(report, host->kernel),
                                report_keep(report, host->arch), report_keep(report, host->cpu), host->cpus};
    report->scope = report_keep(report, question->shows_who ? latest->scope : cover->latest->public_scope);
    report->syscalls = report_keep(report, latest->syscalls);
    report->measure = cover_counts_calls(cover) ? report_keep(report, latest->measure) : "none";
    report->start = report_keep_time(report, cover->start_ms);
    report->seconds = (double)cover->measured_ms / SECOND_MS;
    report->history = cover_describe(cover, report);
}

static bool differs(const char *a, const char *b) {
    return strcmp(a ?: "", b ?: "") != 0;
}

static bool scope_differs(const Cover *cover, const Report *latest) {
    for (const Run *run = cover->runs; run < cover->runs + cover->n_runs; run++)
        if (run->description && (run->lacks_syscalls || differs(run->description->scope, latest->scope) ||
                                 differs(run->description->syscalls, latest->syscalls)))
            return true;
    return false;
}

static void remark_on_window(const Cover *cover, const Cover *before, Report *report) {
    const int64_t grown_ms = MAX(cover->from_ms - cover->start_ms, 0) + MAX(cover->end_ms - cover->to_ms, 0);
    const Report *latest = cover->latest->description;
    int64_t reached_ms = 0;
    bool overlaps = false;

    for (const Piece *piece = cover->pieces; piece < cover->pieces + cover->count; piece++) {
        overlaps |= piece->start_ms + SECOND_MS < reached_ms;
        reached_ms = MAX(reached_ms, piece->end_ms);
    }
    if (overlaps)
        report_add_text(report, &report->warnings,
                        "The clock was set back, so some of this time came twice. Both are counted.");
    if (grown_ms > 2 * STEP_MS &&
        (double)grown_ms > GROWTH_TOLERANCE * (double)(cover->to_ms - cover->from_ms))
        report_add_text(
            report, &report->warnings,
            "History of that age has coarse steps, so the window is %.0f s longer than was asked.",
            (double)grown_ms / SECOND_MS);
    if (scope_differs(cover, latest) || scope_differs(before, latest))
        report_add_text(report, &report->warnings,
                        "The profile had another scope, or other syscalls, for some of this time.");
}

/* The question knows only the running profile's events. */
static void keep_chosen(const Question *question, size_t n_own, Report *report) {
    const bool all = !question->query.events || strcmp(question->query.events, "auto") == 0;
    bool kept[REPORT_EVENTS_MAX] = {0};

    for (size_t event = 0; event < report->n_events; event++)
        kept[event] = all || event + TIME_COUNT >= report->n_events ||
                      (event + TIME_COUNT < n_own && question->chosen[event]);
    for (size_t event = 0; event < report->n_events; event++)
        if (kept[event] && !report->events[event].counted && report_counts_calls(report))
            report_add_text(report, &report->warnings, "cannot count %s: %s", report->events[event].name,
                            report->events[event].reason ?: "");
    report_keep_events(report, kept);
}

int history_report(Archive *archive, const Question *question, Report **ret, Error *error) {
    const ReportQuery *query = &question->query;
    const bool compares = question->versus != VERSUS_NONE;
    CLEANUP(report_freep) Report *report = NULL;
    CLEANUP(window_done) Window window = {0};
    CLEANUP(window_done) Window before = {0};

    int r = plan_window(archive, question, question->from_ms, &window.cover, error);
    if (r == 0 && compares)
        r = plan_before(archive, question, &window.cover, &before.cover, error);
    /* Where the finer steps begin, the earlier window may have taken a coarse one that reaches into this. */
    if (r == 0 && question->versus == VERSUS_PREVIOUS && before.cover.end_ms > window.cover.start_ms)
        r = plan_window(archive, question, before.cover.end_ms, &window.cover, error);
    if (r < 0 || answer_begin(question, &report) < 0)
        return r ?: error_no_memory(error);

    const size_t n_own = report->n_events;
    cover_add_events(&window.cover, report);
    r = window_read(archive, question, report, question_sections(question), &window);
    if (r == 0 && compares)
        r = window_read(archive, question, report, question_row_sections(question), &before);
    if (r < 0)
        return answer_failed(archive, r, error);

    /* What has gone has a row too. */
    FOR_EACH_ENTRY(entry, &before.table.rows)
    figures_at_key(&window.table.rows, entry->hh.key, entry->hh.keylen);
    describe(&window.cover, question, report);
    answer_rows(&window, compares ? &before : NULL, question, report);
    if (report->out_of_memory || window.table.rows.failed)
        return error_no_memory(error);
    answer_facts(&window, question, report);
    remark_on_window(&window.cover, &before.cover, report);
    if (*archive->failure)
        report_add_text(report, &report->warnings, "At present, %s.", archive->failure);
    r = (query->stacks ? answer_stacks(&window, question, report, error) : 0)
            ?: report_sort(report, query->sort, error);
    if (r < 0)
        return r;
    if (compares && !query->sort)
        versus_rank(report);
    report_limit(report, query->limit);
    keep_chosen(question, n_own, report);
    if (report->out_of_memory)
        return error_no_memory(error);
    *ret = TAKE_PTR(report);
    return 0;
}
