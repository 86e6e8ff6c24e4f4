/* A pass is the stretch from the last reading in its begin to the first in its end. Inside another pass, a
 * call also reads at its other edge, so the thread's time is cut into stretches of the caller's code, with
 * the library's between them. Only the caller's are added to the recorder's `elapsed`, whatever a name's
 * length or an allocation cost, and a pass is a difference of that. */

#include "lib/pmusys/recorder.h"

#include <string.h>

#include "lib/util/clock.h"

#define TRIAL_OUTER "outer"
#define TRIAL_INNER "inner"

static size_t wall_column(const Recorder *recorder) {
    return recorder->totals.n_columns - 1;
}

/* These two read the counters nearest to the caller's code. */
static void start_stretch(Recorder *recorder) {
    Stamp *start = &recorder->start;
    start->columns[wall_column(recorder)] = monotonic_ns();
    recorder->unreadable |= group_read(&recorder->group, start->columns, start->times) < 0;
}

static void end_stretch(Recorder *recorder) {
    Stamp *end = &recorder->end;
    recorder->unreadable |= group_read(&recorder->group, end->columns, end->times) < 0;
    end->columns[wall_column(recorder)] = monotonic_ns();

    for (size_t i = 0; i < GROUP_TIMES; i++)
        recorder->elapsed.times[i] += end->times[i] - recorder->start.times[i];
    for (size_t i = 0; i < recorder->totals.n_columns; i++)
        recorder->elapsed.columns[i] += end->columns[i] - recorder->start.columns[i];
}

/* The outermost pass makes room, since the likely cause is a begin in a loop whose end is skipped. */
static Region *make_room(Recorder *recorder, const char *name) {
    pthread_mutex_lock(&recorder->lock);
    Region *region = totals_region(&recorder->totals, name);
    if (!region)
        recorder->totals.without_memory++;
    else if (recorder->depth == RECORDER_DEPTH) {
        recorder->passes[0].region->lost++;
        memmove(recorder->passes, recorder->passes + 1, --recorder->depth * sizeof(Pass));
    }
    pthread_mutex_unlock(&recorder->lock);
    return region;
}

int recorder_begin(Recorder *recorder, const char *name) {
    if (recorder->depth > 0)
        end_stretch(recorder);

    Region *region = totals_find(&recorder->totals, name);
    if (!region || recorder->depth == RECORDER_DEPTH)
        region = make_room(recorder, name);
    if (region) {
        Pass *pass = &recorder->passes[recorder->depth++];
        const uint64_t begun = atomic_load_explicit(&region->begun, memory_order_relaxed);
        atomic_store_explicit(&region->begun, begun + 1, memory_order_relaxed);
        pass->region = region;
        pass->serial = ++recorder->serial;
        memcpy(&pass->start, &recorder->elapsed,
               offsetof(Stamp, columns) + recorder->totals.n_columns * sizeof(uint64_t));
    }

    start_stretch(recorder);
    return region ? 0 : -ENOMEM;
}

/* Why the counters have no count for the pass, or NULL. */
static const char *find_gap(const Recorder *recorder, const Pass *pass) {
    if (recorder->unreadable)
        return REASON_UNREADABLE;
    if (recorder->elapsed.times[GROUP_MISSED] == pass->start.times[GROUP_MISSED])
        return NULL;
    return recorder->end.times[GROUP_RUNNING] > 0 ? REASON_MULTIPLEXED : REASON_STARVED;
}

static void record(Recorder *recorder, const Pass *pass) {
    const char *gap = find_gap(recorder, pass);
    const int64_t n_nested = (int64_t)(recorder->serial - pass->serial);

    pass->region->ended++;
    for (size_t i = 0; i < recorder->totals.n_columns; i++) {
        if (i != wall_column(recorder) && (gap || recorder->group.refusals[i].reason)) {
            const Refusal *refusal = &recorder->group.refusals[i];
            recorder->totals.refusals[i] = refusal->reason ? *refusal : (Refusal){PMUSYS_NOT_COUNTED, gap};
            continue;
        }
        const int64_t bias = recorder->bias.usual[i];
        const int64_t net = (int64_t)(recorder->elapsed.columns[i] - pass->start.columns[i]) - bias -
                            n_nested * recorder->nested_bias.usual[i];
        column_add(&pass->region->columns[i], (ColumnSums){1, net, bias, net});
    }
}

void recorder_abandon(Recorder *recorder, size_t depth) {
    while (recorder->depth > depth)
        recorder->passes[--recorder->depth].region->lost++;
}

int recorder_end(Recorder *recorder, const char *name) {
    if (recorder->depth > 0)
        end_stretch(recorder);

    size_t depth = recorder->depth;
    while (depth > 0 && strcmp(recorder->passes[depth - 1].region->name, name) != 0)
        depth--;

    pthread_mutex_lock(&recorder->lock);
    if (depth > 0) {
        recorder_abandon(recorder, depth);
        record(recorder, &recorder->passes[--recorder->depth]);
    } else
        recorder->totals.stray_ends++;
    pthread_mutex_unlock(&recorder->lock);

    if (recorder->depth > 0)
        start_stretch(recorder);
    return depth > 0 ? 0 : -ENOENT;
}

/* Takes the one pass that the outer region has had. The columns that are never counted give 0. */
static bool take_trial(Recorder *recorder, int64_t *ret_columns) {
    Region *region = totals_region(&recorder->totals, TRIAL_OUTER);
    bool counted = region != NULL;

    for (size_t i = 0; region && i < recorder->totals.n_columns; i++) {
        counted &= region->columns[i].passes == 1 || recorder->group.refusals[i].reason;
        ret_columns[i] = region->columns[i].net;
        region->columns[i] = (ColumnSums){0};
    }
    return counted;
}

static bool try_empty_pass(void *recorder, int64_t *ret_columns) {
    pmusys_begin(TRIAL_OUTER);
    pmusys_end(TRIAL_OUTER);
    return take_trial(recorder, ret_columns);
}

static bool try_nested_pass(void *recorder, int64_t *ret_columns) {
    pmusys_begin(TRIAL_OUTER);
    pmusys_begin(TRIAL_INNER);
    pmusys_end(TRIAL_INNER);
    pmusys_end(TRIAL_OUTER);
    return take_trial(recorder, ret_columns);
}

void recorder_calibrate(Recorder *recorder, const Choice *choice) {
    Totals *totals = &recorder->totals;

    recorder->bias = bias_measure(try_empty_pass, recorder, totals->n_columns);
    if (recorder->bias.known) {
        recorder->nested_bias = bias_measure(try_nested_pass, recorder, totals->n_columns);
        group_check_progress(&recorder->group, choice, recorder->bias.usual);
    }
    totals_clear(totals);
    totals->lacks_bias = !recorder->nested_bias.known;
    memcpy(totals->bias_error, recorder->bias.error, sizeof(totals->bias_error));
    memcpy(totals->refusals, recorder->group.refusals, choice->events.count * sizeof(Refusal));
}

Recorder *recorder_new(const Choice *choice) {
    AUTO_FREE Recorder *recorder = calloc(1, sizeof(*recorder));
    if (!recorder || group_open(choice, &recorder->group) < 0)
        return NULL;

    pthread_mutex_init(&recorder->lock, NULL);
    recorder->totals.n_columns = choice->events.count + 1;
    return TAKE_PTR(recorder);
}

void recorder_free(Recorder *recorder) {
    group_close(&recorder->group);
    totals_clear(&recorder->totals);
    pthread_mutex_destroy(&recorder->lock);
    free(recorder);
}
