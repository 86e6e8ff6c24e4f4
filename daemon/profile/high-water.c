#include "daemon/profile/high-water.h"

Level *high_water_at(HighWater *water, const RowKey *key, uint64_t now_ns) {
    Level *level;

    HASH_FIND(hh, water->first, key, sizeof(RowKey), level);
    if (!level) {
        level = calloc(1, sizeof(Level));
        if (!level)
            return NULL;
        level->key = *key;
        HASH_ADD(hh, water->first, key, sizeof(RowKey), level);
        if (!level->hh.tbl) {
            free(level);
            return NULL;
        }
    }
    level->used_ns = now_ns;
    return level;
}

static void prune(HighWater *water, uint64_t before_ns, bool cgroups_only) {
    Level *level;
    Level *next;

    HASH_ITER(hh, water->first, level, next)
        if (level->used_ns < before_ns && (level->key.cgroup != 0 || !cgroups_only)) {
            HASH_DEL(water->first, level);
            free(level);
        }
}

void high_water_prune(HighWater *water, uint64_t before_ns) {
    prune(water, before_ns, true);
}

void high_water_done(HighWater *water) {
    prune(water, UINT64_MAX, false);
}
