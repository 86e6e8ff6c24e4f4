#include "daemon/store/history.h"

#include <string.h>

static uint64_t time_of(const History *history, size_t index) {
    return history->items[index]->taken.monotonic_ns;
}

static void drop(History *history, size_t index) {
    snapshot_free(history->items[index]);
    history->count--;
    memmove(&history->items[index], &history->items[index + 1],
            (history->count - index) * sizeof(Snapshot *));
}

void history_done(History *history) {
    while (history->count > 0)
        drop(history, history->count - 1);
}

void history_add(History *history, Snapshot *snapshot) {
    const uint64_t now = snapshot->taken.monotonic_ns;

    while (history->count == HISTORY_MAX || (history->count > 1 && now - time_of(history, 1) > HISTORY_NS))
        drop(history, 0);
    history->items[history->count++] = snapshot;

    for (size_t i = 1; i + 1 < history->count; i++)
        if ((time_of(history, i + 1) - time_of(history, i - 1)) * HISTORY_SPACING <=
            now - time_of(history, i + 1))
            drop(history, i);
}

static uint64_t distance(uint64_t a, uint64_t b) {
    return a > b ? a - b : b - a;
}

const Snapshot *history_find(const History *history, uint64_t wanted_ns, uint64_t start_ns) {
    const Snapshot *best = NULL;
    uint64_t best_ns = start_ns;

    for (size_t i = 0; i < history->count; i++)
        if (distance(time_of(history, i), wanted_ns) < distance(best_ns, wanted_ns)) {
            best = history->items[i];
            best_ns = time_of(history, i);
        }
    return best;
}
