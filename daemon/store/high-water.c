#include "daemon/store/high-water.h"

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

void high_water_prune(HighWater *water, unsigned flags, uint64_t before_ns) {
    Level *level;
    Level *next;

    HASH_ITER(hh, water->first, level, next)
        if (level->used_ns < before_ns && level->key.cgroup != 0 && level->key.flags == flags) {
            HASH_DEL(water->first, level);
            free(level);
        }
}

void high_water_done(HighWater *water) {
    Level *level = water->first;

    HASH_CLEAR(hh, water->first);
    for (Level *next; level; level = next) {
        next = level->hh.next;
        free(level);
    }
}
