#include "daemon/store/recent.h"

#include <string.h>

static uint64_t time_of(const Recent *recent, size_t index) {
    return recent->items[index]->taken.monotonic_ns;
}

static void drop(Recent *recent, size_t index) {
    snapshot_free(recent->items[index]);
    recent->count--;
    memmove(&recent->items[index], &recent->items[index + 1], (recent->count - index) * sizeof(Snapshot *));
}

void recent_done(Recent *recent) {
    while (recent->count > 0)
        drop(recent, recent->count - 1);
}

void recent_add(Recent *recent, Snapshot *snapshot, uint64_t kept_ns) {
    const uint64_t now = snapshot->taken.monotonic_ns;

    while (recent->count == RECENT_MAX || (recent->count > 1 && now - time_of(recent, 1) > kept_ns))
        drop(recent, 0);
    recent->items[recent->count++] = snapshot;

    for (size_t i = 1; i + 1 < recent->count; i++)
        if ((time_of(recent, i + 1) - time_of(recent, i - 1)) * RECENT_SPACING <=
            now - time_of(recent, i + 1))
            drop(recent, i);
}

static uint64_t distance(uint64_t a, uint64_t b) {
    return a > b ? a - b : b - a;
}

const Snapshot *recent_find(const Recent *recent, uint64_t wanted_ns, uint64_t start_ns) {
    const Snapshot *best = NULL;
    uint64_t best_ns = start_ns;

    for (size_t i = 0; i < recent->count; i++)
        if (distance(time_of(recent, i), wanted_ns) < distance(best_ns, wanted_ns)) {
            best = recent->items[i];
            best_ns = time_of(recent, i);
        }
    return best;
}
