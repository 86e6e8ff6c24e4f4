#include "lib/pmusys/totals.h"

#include <string.h>

static size_t bucket_of(const char *name) {
    uint32_t hash = 0;
    for (const char *byte = name; *byte; byte++)
        hash = hash * 31 + (unsigned char)*byte;
    return hash % TOTALS_BUCKETS;
}

Region *totals_find(const Totals *totals, const char *name) {
    Region *region = totals->buckets[bucket_of(name)];
    while (region && strcmp(region->name, name) != 0)
        region = region->next_in_bucket;
    return region;
}

Region *totals_region(Totals *totals, const char *name) {
    Region *region = totals_find(totals, name);
    if (region)
        return region;

    Region **bucket = &totals->buckets[bucket_of(name)];
    const size_t size = sizeof(Region) + totals->n_columns * sizeof(ColumnSums);
    const size_t name_size = strlen(name) + 1;
    const int saved = errno;
    region = calloc(1, size + name_size);
    errno = saved;
    if (!region)
        return NULL;
    region->name = memcpy((char *)region + size, name, name_size);
    region->next = totals->regions;
    region->next_in_bucket = *bucket;
    totals->regions = *bucket = region;
    totals->n_regions++;
    return region;
}

void totals_add(Totals *totals, const Totals *part) {
    for (const Region *from = part->regions; from; from = from->next) {
        Region *region = totals_region(totals, from->name);
        if (!region) {
            totals->without_memory += from->begun;
            continue;
        }
        region->begun += from->begun;
        region->ended += from->ended;
        region->lost += from->lost;
        for (size_t i = 0; i < totals->n_columns; i++)
            column_add(&region->columns[i], from->columns[i]);
    }

    for (size_t i = 0; i < totals->n_columns; i++) {
        if (!totals->refusals[i].reason)
            totals->refusals[i] = part->refusals[i];
        totals->bias_error[i] = MAX(totals->bias_error[i], part->bias_error[i]);
    }
    totals->stray_ends += part->stray_ends;
    totals->without_memory += part->without_memory;
    totals->lacks_bias |= part->lacks_bias;
}

void totals_clear(Totals *totals) {
    while (totals->regions) {
        Region *region = totals->regions;
        totals->regions = region->next;
        free(region);
    }
    *totals = (Totals){.n_columns = totals->n_columns};
}
