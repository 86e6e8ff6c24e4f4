#include "daemon/history/answer/cover.h"

#include <string.h>

#include "lib/report/read.h"

/* A reload leaves less than this between two runs. */
#define GAP_MS_MIN 100

typedef struct Stretch {
    int64_t from_ms;
    int64_t to_ms;
} Stretch;

/* One tier's turn in covering one run. */
typedef struct Search {
    Cover *cover;
    const Archive *archive;
    size_t run;
    unsigned tier;
    int64_t finer_ms; /* since when there are finer steps */
    Buffer *pieces;
    Buffer left; /* Stretches, for the next tier */
} Search;

void cover_done(Cover *cover) {
    for (size_t i = 0; i < cover->n_runs; i++)
        report_freep(&cover->runs[i].description);
    free(cover->runs);
    free(cover->pieces);
}

static void leave(Search *search, int64_t from_ms, int64_t to_ms) {
    if (from_ms < to_ms)
        buffer_add_bytes(&search->left, (const char *)&(Stretch){from_ms, to_ms}, sizeof(Stretch));
}

static int search_stretch(Search *search, Stretch stretch) {
    CLEANUP(statement_done)
    Statement row =
        statement_new(&search->archive->database,
                      "SELECT id, start, finish, measured FROM steps WHERE run = ? AND tier = ? AND finish > "
                      "? ORDER BY finish",
                      NUMBERS(search->cover->runs[search->run].id, search->tier, stretch.from_ms));
    const bool may_take = search->tier <= search->cover->coarsest;
    int64_t reached_ms = stretch.from_ms;

    while (statement_next(&row) && statement_number(&row, 1) < stretch.to_ms) {
        const Piece piece = {statement_number(&row, 0),
                             search->run,
                             search->tier,
                             statement_number(&row, 1),
                             statement_number(&row, 2),
                             statement_number(&row, 3)};
        if (piece.start_ms < 0 || piece.end_ms < piece.start_ms || piece.end_ms > TIME_MS_MAX)
            return -EBADMSG;
        const bool fits = piece.start_ms >= stretch.from_ms && piece.end_ms <= stretch.to_ms;
        if ((fits && may_take) || search->finer_ms > MAX(piece.start_ms, stretch.from_ms)) {
            buffer_add_bytes(search->pieces, (const char *)&piece, sizeof(piece));
            leave(search, reached_ms, piece.start_ms);
            reached_ms = piece.end_ms;
        }
    }
    leave(search, reached_ms, stretch.to_ms);
    return statement_result(&row) ?: search->left.failed ? -ENOMEM : 0;
}

/* `ret[tier]` is the start of the oldest step below that tier. */
static int read_starts(const Archive *archive, int64_t run, int64_t ret[static TIERS + 1]) {
    int r = 0;

    ret[0] = INT64_MAX;
    for (unsigned tier = 0; tier < TIERS; tier++) {
        CLEANUP(statement_done)
        Statement row = statement_new(
            &archive->database, "SELECT start FROM steps WHERE run = ? AND tier = ? ORDER BY finish LIMIT 1",
            NUMBERS(run, tier));
        const int64_t start = statement_next(&row) ? statement_number(&row, 0) : INT64_MAX;
        ret[tier + 1] = MIN(ret[tier], start);
        r = r ?: statement_result(&row);
    }
    return r;
}

static bool is_wanted(const Cover *cover, const Run *run) {
    return run->start_ms < cover->to_ms && (!cover->boot || strcmp(cover->boot, run->boot) == 0);
}

static int search_run(Cover *cover, const Archive *archive, size_t run, Buffer *pieces) {
    Search search = {.cover = cover, .archive = archive, .run = run, .pieces = pieces};
    int64_t starts[TIERS + 1];

    int r = read_starts(archive, cover->runs[run].id, starts);
    cover->runs[run].start_ms = starts[TIERS];
    if (is_wanted(cover, &cover->runs[run]))
        leave(&search, cover->from_ms, cover->to_ms);
    for (search.tier = TIERS; r == 0 && search.tier-- > 0;) {
        CLEANUP(buffer_done) Buffer stretches = search.left;
        search.left = (Buffer){0};
        search.finer_ms = starts[search.tier];
        for (size_t i = 0; r == 0 && i < stretches.length / sizeof(Stretch); i++)
            r = search_stretch(&search, ((const Stretch *)stretches.data)[i]);
    }
    buffer_done(&search.left);
    return r;
}

static int describe_run(Run *run, const char *description, const char *public_scope) {
    Error error;

    const int r = report_parse(description, strlen(description), "", &run->description, &error);
    if (r < 0)
        return r == -ENOMEM ? r : -EBADMSG;
    run->public_scope = report_keep(run->description, public_scope);
    return run->description->n_events < TIME_COUNT ? -EBADMSG : 0;
}

static Run *add_run(Cover *cover, int64_t id, const char *instance, const char *boot, const char *kernel) {
    Run *runs = reallocarray(cover->runs, cover->n_runs + 1, sizeof(Run));
    if (!runs)
        return NULL;

    cover->runs = runs;
    Run *run = &runs[cover->n_runs++];
    *run = (Run){.id = id};
    snprintf(run->instance, sizeof(run->instance), "%s", instance);
    snprintf(run->boot, sizeof(run->boot), "%s", boot);
    snprintf(run->kernel, sizeof(run->kernel), "%s", kernel);
    return run;
}

static int add_stored(Cover *cover, const Archive *archive, const char *profile, Buffer *pieces) {
    CLEANUP(statement_done)
    Statement row = statement_new(&archive->database,
                                  "SELECT id, instance, boot, kernel, description, public_scope FROM runs "
                                  "WHERE profile = ? ORDER BY id",
                                  NO_NUMBERS);
    int r = 0;

    statement_bind_text(&row, profile);
    while (r == 0 && statement_next(&row)) {
        const size_t before = pieces->length;
        Run *run = add_run(cover, statement_number(&row, 0), statement_text(&row, 1), statement_text(&row, 2),
                           statement_text(&row, 3));
        r = run ? search_run(cover, archive, cover->n_runs - 1, pieces) : -ENOMEM;
        if (r == 0 && pieces->length > before)
            r = describe_run(run, statement_text(&row, 4), statement_text(&row, 5));
    }
    return r ?: statement_result(&row);
}

static int add_open(Cover *cover, const Question *question, Buffer *pieces) {
    const Source *source = &question->source;
    const Step *open = &question->open;
    const Piece piece = {0, cover->n_runs, 0, open->start_ms, open->end_ms, open->measured_ms};

    Run *run = add_run(cover, 0, source->instance, source->boot, source->kernel);
    if (!run)
        return -ENOMEM;
    run->start_ms = open->start_ms;
    if (open->end_ms == open->start_ms || open->end_ms <= cover->from_ms || !is_wanted(cover, run))
        return 0;
    buffer_add_bytes(pieces, (const char *)&piece, sizeof(piece));
    return describe_run(run, source->description, source->public_scope);
}

static int compare_pieces(const void *a, const void *b) {
    return ORDER(((const Piece *)a)->start_ms, ((const Piece *)b)->start_ms);
}

int cover_plan(Cover *cover, Archive *archive, const Question *question) {
    CLEANUP(buffer_done) Buffer pieces = {0};

    const int r = add_stored(cover, archive, question->source.profile, &pieces)
                      ?: add_open(cover, question, &pieces) ?: pieces.failed ? -ENOMEM : 0;
    if (r < 0 || pieces.length == 0)
        return r;

    cover->count = pieces.length / sizeof(Piece);
    cover->pieces = (Piece *)TAKE_PTR(pieces.data);
    qsort(cover->pieces, cover->count, sizeof(Piece), compare_pieces);
    cover->start_ms = cover->pieces[0].start_ms;
    for (const Piece *piece = cover->pieces; piece < cover->pieces + cover->count; piece++) {
        cover->end_ms = MAX(cover->end_ms, piece->end_ms);
        cover->measured_ms += piece->measured_ms;
        if (!cover->latest || cover->latest < &cover->runs[piece->run])
            cover->latest = &cover->runs[piece->run];
    }
    return 0;
}

#define FOR_EACH_USED_RUN(run, cover)                                                   \
    for (Run * (run) = (cover)->runs; (run) < (cover)->runs + (cover)->n_runs; (run)++) \
        if ((run)->description)

static ReportEvent copy_event(Report *report, ReportEvent event) {
    const char **texts[] = {&event.name,    &event.status,      &event.unit,    &event.reason,
                            &event.meaning, &event.attr.config, &event.attr.pmu};

    for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
        *texts[i] = report_keep(report, *texts[i]);
    return event;
}

/* The latest run that has an event describes it. */
void cover_add_events(const Cover *cover, Report *report) {
    FOR_EACH_USED_RUN(run, cover)
    for (size_t i = 0; i < run->description->n_events; i++) {
        const ReportEvent event = copy_event(report, run->description->events[i]);
        int index = report->out_of_memory ? -1 : report_find_event(report, event.name);
        if (index < 0 && !report->out_of_memory && report->n_events < REPORT_EVENTS_MAX) {
            index = (int)(report->n_events++ - TIME_COUNT);
            memmove(&report->events[index + 1], &report->events[index], TIME_COUNT * sizeof(ReportEvent));
        }
        if (index >= 0)
            report->events[index] = event;
    }
}

void cover_fit(Cover *cover, const Report *report) {
    FOR_EACH_USED_RUN(run, cover)
    run->lacks_syscalls =
        run->description->syscalls && strcmp(run->description->syscalls, report->syscalls ?: "") != 0;
    FOR_EACH_USED_RUN(run, cover)
    for (size_t event = 0; event < report->n_events; event++) {
        const int own = report_find_event(run->description, report->events[event].name);
        run->fit.slots[slot_of_event(report, event)] =
            own < 0 || !event_is_stored(&run->description->events[own])
                ? -1
                : (int)slot_of_event(run->description, (size_t)own);
    }
}

int cover_read_piece(const Cover *cover, const Piece *piece, Archive *archive, const Question *question,
                     unsigned sections, Step *step) {
    const Run *run = &cover->runs[piece->run];
    Fit fit = run->fit;

    fit.offset_ms = piece->start_ms;
    if (run->id != 0)
        return archive_read_step(archive, piece->id, run->description->n_events, sections, &fit, step);
    step_add(step, &question->open, sections, &fit);
    return step_failed(step) ? -ENOMEM : 0;
}

int cover_read(const Cover *cover, Archive *archive, const Question *question, unsigned sections,
               Step *step) {
    int r = 0;

    for (size_t i = 0; r == 0 && i < cover->count; i++)
        r = cover_read_piece(cover, &cover->pieces[i], archive, question, sections, step);
    return r;
}

bool cover_counts_calls(const Cover *cover) {
    FOR_EACH_USED_RUN(run, cover)
    if (!report_counts_calls(run->description))
        return false;
    return true;
}

static void add_gap(ReportHistory *history, Report *report, int64_t from_ms, int64_t to_ms) {
    if (history->gaps && to_ms - from_ms >= GAP_MS_MIN)
        history->gaps[history->n_gaps++] =
            (ReportGap){report_keep_time(report, from_ms), (double)(to_ms - from_ms) / SECOND_MS};
}

static const char *change_between(const Run *before, const Run *after) {
    return strcmp(before->kernel, after->kernel) != 0       ? "kernel"
           : strcmp(before->boot, after->boot) != 0         ? "reboot"
           : strcmp(before->instance, after->instance) != 0 ? "restart"
                                                            : NULL;
}

/* The time before history began is no gap. */
ReportHistory cover_describe(const Cover *cover, Report *report) {
    ReportHistory history = {
        .present = true,
        .end = report_keep_time(report, cover->count > 0 ? cover->end_ms : cover->to_ms),
        .gaps = report_allocate(report, cover->count + 1, sizeof(ReportGap)),
        .changes = report_allocate(report, cover->n_runs, sizeof(ReportChange)),
    };
    int64_t reached_ms = MAX(cover->from_ms, cover->boot ? cover->start_ms : cover->runs[0].start_ms);

    for (const Piece *piece = cover->pieces; piece < cover->pieces + cover->count; piece++) {
        add_gap(&history, report, reached_ms, piece->start_ms);
        reached_ms = MAX(reached_ms, piece->end_ms);
    }
    add_gap(&history, report, reached_ms, cover->boot ? 0 : cover->to_ms);

    for (const Run *run = cover->runs + 1; history.changes && run < cover->runs + cover->n_runs; run++)
        if (change_between(run - 1, run) && run->start_ms > cover->from_ms && is_wanted(cover, run))
            history.changes[history.n_changes++] =
                (ReportChange){report_keep_time(report, run->start_ms), change_between(run - 1, run),
                               report_keep(report, run->kernel)};
    return history;
}
