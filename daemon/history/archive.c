#include "daemon/history/archive.h"

#include "daemon/history/prune.h"
#include <math.h>
#include <string.h>

/* So many steps' bytes can be saved up, and one step may spend an eighth of what is left. */
#define SAVED_STEPS 16
#define SAVINGS_DIVISOR 8
/* Only the finer tiers use a base, so that it need not be kept for long. */
#define BASE_TIERS 2
#define BASE_MS (30 * MINUTE_MS)
#define PRUNE_MS HOUR_MS
#define PRUNINGS_A_FILE 32
#define ROW_BYTES_ROUGHLY 512

/* Where a step goes. */
typedef struct Destination {
    int64_t run;
    size_t n_events;
    unsigned bit;
    size_t n_profiles;
} Destination;

void source_done(Source *source) {
    free(source->public_scope);
    free(source->description);
}

int source_copy(const Source *source, Source *ret) {
    *ret = *source;
    ret->public_scope = strdup(source->public_scope);
    ret->description = strdup(source->description);
    return ret->public_scope && ret->description ? 0 : -ENOMEM;
}

static void drop_base(Archive *archive) {
    codec_drop_prefixes(&archive->codec);
    archive->base = 0;
}

/* Its sections are then in the archive's `bytes`. */
static int fetch(Archive *archive, int64_t id) {
    static const char sql[] = "SELECT shelves, skip, bytes FROM steps WHERE id = ?";
    CLEANUP(statement_done) Statement row = statement_new(&archive->database, sql, NUMBERS(id));

    if (!statement_next(&row))
        return statement_result(&row) ?: -EBADMSG;
    const Placing placing = {statement_text(&row, 0), statement_number(&row, 1), statement_number(&row, 2)};
    return shelves_read(&archive->database, &placing, &archive->bytes);
}

static int use_base(Archive *archive, int64_t id) {
    if (id == archive->base)
        return 0;
    drop_base(archive);
    const int r = id == 0 ? 0 : fetch(archive, id) ?: codec_set_base(&archive->codec, &archive->bytes);
    archive->base = id;
    if (r < 0)
        drop_base(archive);
    return r;
}

int archive_read_step(Archive *archive, int64_t id, size_t n_events, unsigned sections, const Fit *fit,
                      Step *step) {
    CLEANUP(statement_done)
    Statement row = statement_new(&archive->database, "SELECT base FROM steps WHERE id = ?", NUMBERS(id));

    if (!statement_next(&row))
        return statement_result(&row) ?: -EBADMSG;
    return use_base(archive, statement_number(&row, 0)) ?: fetch(archive, id)
               ?: codec_decode_step(&archive->codec, &archive->bytes, n_events, sections, fit, step);
}

/* With the base that is in use. */
static int insert_packed(Archive *archive, int64_t run, unsigned tier, const Step *step,
                         const Packed *packed) {
    CLEANUP(buffer_done) Buffer bytes = {0};
    CLEANUP(buffer_done) Buffer list = {0};
    Placing placing;

    for (Section section = 0; section < SECTIONS; section++)
        buffer_add_bytes(&bytes, packed->blobs[section].data, packed->blobs[section].length);
    const int r = bytes.failed
                      ? -ENOMEM
                      : shelves_write(&archive->shelves, &archive->database, tier, &bytes, &list, &placing);
    if (r < 0)
        return r;
    archive->unpruned_bytes += packed->bytes + ROW_BYTES_ROUGHLY;

    static const char sql[] = "INSERT INTO steps VALUES(NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
    const int64_t numbers[] = {run,          tier,          step->start_ms, step->end_ms, step->measured_ms,
                               placing.size, archive->base, placing.skip};
    CLEANUP(statement_done)
    Statement insert = statement_new(&archive->database, sql, numbers, ARRAY_SIZE(numbers));
    statement_bind_text(&insert, placing.shelves);
    statement_next(&insert);
    return statement_result(&insert);
}

/* A run whose steps fit without a base gets none. */
static int choose_base(Archive *archive, const Destination *to, unsigned tier, const Step *step) {
    static const char sql[] =
        "SELECT id, start FROM steps WHERE id ="
        "  (SELECT base FROM steps WHERE run = ? AND tier = 0 ORDER BY finish DESC LIMIT 1)";
    CLEANUP(statement_done) Statement last = statement_new(&archive->database, sql, NUMBERS(to->run));
    CLEANUP(packed_done) Packed packed = {0};

    if (tier < BASE_TIERS && statement_next(&last) && step->start_ms < statement_number(&last, 1) + BASE_MS)
        return use_base(archive, statement_number(&last, 0));
    drop_base(archive);
    if (tier > 0 || archive->grades[to->bit][0] == 0 || statement_result(&last) < 0)
        return statement_result(&last);

    const int r =
        step_pack_base(step, &archive->codec, &packed) ?: insert_packed(archive, 0, TIERS, step, &packed);
    archive->spent[0] += (double)packed.bytes;
    return r ?: use_base(archive, sqlite3_last_insert_rowid(archive->database.handle));
}

static int insert_step(Archive *archive, const Destination *to, unsigned tier, Step *step) {
    CLEANUP(packed_done) Packed packed = {0};
    const double own = (double)tiers[tier].step_bytes / (double)to->n_profiles;
    const double saved = (double)tiers[tier].step_bytes * SAVED_STEPS - archive->spent[tier];

    const int r = choose_base(archive, to, tier, step)
                      ?: step_pack(step, &archive->codec, (size_t)fmax(own + saved / SAVINGS_DIVISOR, 0),
                                   &archive->grades[to->bit][tier], &packed);
    if (r < 0)
        return r;
    archive->spent[tier] +=
        (double)packed.bytes - own * (double)step->measured_ms / (double)tiers[tier].step_ms;
    archive->spent[tier] =
        fmin(fmax(archive->spent[tier], 0), (double)tiers[tier].step_bytes * SAVED_STEPS * 2);
    return insert_packed(archive, to->run, tier, step, &packed);
}

/* Sums the oldest finer steps that the tier lacks into one of its own. Returns 1 if there were any, and they
 * filled their slot or the run has ended. */
static int sum_up(Archive *archive, const Destination *to, unsigned tier, bool has_ended) {
    CLEANUP(statement_done)
    Statement finer = statement_new(
        &archive->database,
        "WITH new AS (SELECT id, start, finish, measured FROM steps"
        "  WHERE run = ?1 AND tier = ?2 - 1"
        "  AND finish > (SELECT coalesce(max(finish), 0) FROM steps WHERE run = ?1 AND tier = ?2)),"
        "slot AS (SELECT (start / ?3 + 1) * ?3 AS finish FROM new ORDER BY finish LIMIT 1)"
        "SELECT id, start, new.finish, measured FROM new, slot"
        "  WHERE start < slot.finish AND (?4 OR (SELECT max(finish) FROM new) >= slot.finish)"
        "  ORDER BY new.finish",
        NUMBERS(to->run, tier, tiers[tier].step_ms, has_ended));
    CLEANUP(step_done) Step sum;
    Fit fit = fit_alike(to->n_events);
    int r = 0;

    step_init(&sum, to->n_events);
    while (r == 0 && statement_next(&finer)) {
        sum.start_ms = sum.end_ms == 0 ? statement_number(&finer, 1) : sum.start_ms;
        sum.end_ms = statement_number(&finer, 2);
        sum.measured_ms += statement_number(&finer, 3);
        fit.offset_ms = statement_number(&finer, 1) - sum.start_ms;
        r = archive_read_step(archive, statement_number(&finer, 0), to->n_events, SECTIONS_ALL, &fit, &sum);
    }
    r = r ?: statement_result(&finer);
    return r < 0 || sum.end_ms == 0 ? r : insert_step(archive, to, tier, &sum) ?: 1;
}

static int sum_up_all(Archive *archive, const Destination *to, bool has_ended) {
    bool has_grown = true;
    int r = 0;

    for (unsigned tier = 1; r == 0 && tier < TIERS && (has_grown || has_ended); tier++)
        for (has_grown = false; (r = sum_up(archive, to, tier, has_ended)) > 0;)
            has_grown = true;
    return r;
}

static int insert_run(Archive *archive, const Source *source, Destination *to) {
    CLEANUP(statement_done)
    Statement insert =
        statement_new(&archive->database,
                      "INSERT INTO runs(events, profile, instance, boot, kernel, public_scope, description)"
                      "  VALUES(?, ?, ?, ?, ?, ?, ?)",
                      NUMBERS((int64_t)to->n_events));
    const char *const texts[] = {source->profile, source->instance,     source->boot,
                                 source->kernel,  source->public_scope, source->description};

    for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
        statement_bind_text(&insert, texts[i]);
    statement_next(&insert);
    to->run = sqlite3_last_insert_rowid(archive->database.handle);
    archive->unpruned_bytes += strlen(source->description) + ROW_BYTES_ROUGHLY;
    return statement_result(&insert);
}

/* The profile's last run goes on if the step follows on from it. Otherwise that one has ended. */
static int find_run(Archive *archive, const Source *source, const Step *step, Destination *to) {
    CLEANUP(statement_done)
    Statement last = statement_new(
        &archive->database,
        "SELECT id, events, instance, (SELECT max(finish) FROM steps WHERE run = runs.id AND tier = 0)"
        "  FROM runs WHERE profile = ? ORDER BY id DESC LIMIT 1",
        NO_NUMBERS);

    statement_bind_text(&last, source->profile);
    if (!statement_next(&last))
        return statement_result(&last) ?: insert_run(archive, source, to);

    const Destination ended = {statement_number(&last, 0), (size_t)statement_number(&last, 1), to->bit,
                               to->n_profiles};
    if (ended.n_events < TIME_COUNT || ended.n_events > REPORT_EVENTS_MAX)
        return -EBADMSG;
    if (strcmp(statement_text(&last, 2), source->instance) != 0 ||
        statement_number(&last, 3) != step->start_ms)
        return sum_up_all(archive, &ended, true) ?: insert_run(archive, source, to);
    to->run = ended.run;
    return 0;
}

static int replace_marks(const Archive *archive, const char *profile, const StoredMarks *marks) {
    CLEANUP(statement_done)
    Statement removal = statement_new(&archive->database, "DELETE FROM marks WHERE profile = ?", NO_NUMBERS);

    statement_bind_text(&removal, profile);
    statement_next(&removal);
    int r = statement_result(&removal);
    for (const StoredMark *mark = marks->items; r == 0 && mark < marks->items + marks->count; mark++) {
        CLEANUP(statement_done)
        Statement insert = statement_new(&archive->database,
                                         "INSERT INTO marks(user, time, profile, name) VALUES(?, ?, ?, ?)",
                                         NUMBERS(mark->user, mark->time_ms));
        statement_bind_text(&insert, profile);
        statement_bind_text(&insert, mark->name);
        statement_next(&insert);
        r = statement_result(&insert);
    }
    return r;
}

int archive_read_marks(const Archive *archive, const char *profile, StoredMarks *ret) {
    CLEANUP(statement_done)
    Statement row =
        statement_new(&archive->database, "SELECT user, time, name FROM marks WHERE profile = ?", NO_NUMBERS);

    statement_bind_text(&row, profile);
    for (ret->count = 0; ret->count < MARKS_MAX && statement_next(&row); ret->count++) {
        StoredMark *mark = &ret->items[ret->count];
        *mark = (StoredMark){(uid_t)statement_number(&row, 0), statement_number(&row, 1), ""};
        snprintf(mark->name, sizeof(mark->name), "%s", statement_text(&row, 2));
    }
    return statement_result(&row);
}

static int prune(Archive *archive) {
    drop_base(archive);
    archive->unpruned_bytes = 0;
    archive->unpruned_ms = 0;
    return history_prune(&archive->database, &archive->shelves, &archive->start_ms);
}

int archive_check(Archive *archive, int r) {
    if (r < 0) {
        drop_base(archive);
        shelves_forget(&archive->shelves);
        archive->upsets++;
    }
    if (r == -EBADMSG) {
        database_set_aside(&archive->database, "its file is damaged");
        archive->start_ms = 0;
    }
    return r;
}

static int write_step(Archive *archive, const Source *source, Step *step, size_t n_profiles,
                      const StoredMarks *marks) {
    const Database *database = &archive->database;
    Destination to = {.n_events = step->n_events, .bit = source->bit, .n_profiles = n_profiles};

    int r = database_run(database, "BEGIN", NO_NUMBERS)
                ?: find_run(archive, source, step, &to) ?: insert_step(archive, &to, 0, step);
    if (r == 0 && step->start_ms / tiers[1].step_ms != step->end_ms / tiers[1].step_ms)
        r = sum_up_all(archive, &to, false);
    if (r == 0 && marks)
        r = replace_marks(archive, source->profile, marks);
    r = r ?: database_run(database, "COMMIT", NO_NUMBERS);
    if (r < 0)
        database_run(database, "ROLLBACK", NO_NUMBERS);
    return archive_check(archive, r);
}

void archive_add(Archive *archive, const Source *source, Step *step, size_t n_profiles,
                 const StoredMarks *marks) {
    int r = write_step(archive, source, step, n_profiles, marks);
    if (r == -EBADMSG)
        r = write_step(archive, source, step, n_profiles, marks);

    snprintf(archive->failure, sizeof(archive->failure), "%s%s",
             r < 0 ? "history has a gap, since it cannot be written: " : "", r < 0 ? strerror(-r) : "");
    if (r == 0 && archive->start_ms == 0)
        archive->start_ms = step->start_ms;
    archive->unpruned_ms += step->measured_ms / (int64_t)n_profiles;
    if (archive->unpruned_ms >= PRUNE_MS ||
        archive->unpruned_bytes > archive->database.room / PRUNINGS_A_FILE)
        archive_check(archive, prune(archive));
}

void archive_open(Archive *archive, const char *folder, uint64_t limit) {
    database_open(&archive->database, folder, limit);
    shelves_forget(&archive->shelves);
    archive->upsets++;
    archive_check(archive, prune(archive));
}

void archive_close(Archive *archive) {
    database_close(&archive->database);
    shelves_forget(&archive->shelves);
    buffer_done(&archive->bytes);
    codec_done(&archive->codec);
}
