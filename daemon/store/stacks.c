#include "daemon/store/stacks.h"

#include <string.h>

typedef struct StackMemory {
    uint64_t serial;
    StackAmount amount;
} StackMemory;

void stack_table_done(StackTable *table) {
    for (unsigned detail = 0; detail < DETAILS; detail++)
        HASH_FREE_ALL(table->entries[detail]);
}

static int compare_use(const void *a, const void *b) {
    return ORDER((*(StackEntry *const *)b)->used, (*(StackEntry *const *)a)->used);
}

static int compare_weight(const void *a, const void *b) {
    return ORDER((*(StackEntry *const *)b)->amount.weight, (*(StackEntry *const *)a)->amount.weight);
}

/* Keeps the latest quarter, so that new work always finds room, and the heaviest half beside those. */
static bool make_room(StackEntry **entries) {
    const size_t count = HASH_COUNT(*entries);
    AUTO_FREE StackEntry **all = calloc(count + 1, sizeof(StackEntry *));
    if (!all)
        return false;

    size_t next = 0;
    for (StackEntry *entry = *entries; entry; entry = entry->hh.next)
        all[next++] = entry;
    qsort(all, count, sizeof(StackEntry *), compare_use);
    qsort(all + count / 4, count - count / 4, sizeof(StackEntry *), compare_weight);
    for (size_t i = count * 3 / 4; i < count && *entries; i++) {
        HASH_DEL(*entries, all[i]);
        free(all[i]);
    }
    return true;
}

/* With no memory, the amount stays with the entries of less detail. */
static void add_entry(StackTable *table, const StackKey *key, StackAmount amount) {
    const size_t size = offsetof(StackKey, frames) + key->n_frames * sizeof(char *);
    const size_t limit = key->detail & DETAIL_CALLER ? table->limit / 2 : table->limit;
    StackEntry **entries = &table->entries[key->detail];
    StackEntry *entry;

    HASH_FIND(hh, *entries, key, size, entry);
    if (!entry) {
        const bool is_full = key->detail != 0 && HASH_COUNT(*entries) >= limit;
        if (is_full && key->detail == DETAIL_CALLER)
            table->callers_dropped = table->clock;
        if (is_full && !make_room(entries))
            return;
        entry = calloc(1, offsetof(StackEntry, key) + size);
        if (!entry)
            return;
        memcpy(&entry->key, key, size);
        entry->serial = ++table->clock;
        HASH_ADD(hh, *entries, key, size, entry);
        if (!entry->hh.tbl) {
            free(entry);
            return;
        }
    }
    entry->used = ++table->clock;
    entry->amount.weight += amount.weight;
    entry->amount.samples += amount.samples;
}

void stack_table_add(StackTable *table, StackKey *key, StackAmount amount) {
    const RowKey caller = key->caller;

    for (int with_stack = DETAIL_STACK; with_stack >= 0; with_stack--) {
        key->caller = caller;
        key->detail = (uint8_t)(with_stack | DETAIL_CALLER);
        if (table->has_callers)
            add_entry(table, key, amount);
        key->caller = (RowKey){0};
        key->detail = (uint8_t)with_stack;
        add_entry(table, key, amount);

        key->n_frames = 0;
        key->waker = WAKER_NONE;
        memset(key->waker_comm, 0, COMM_SIZE);
    }
}

void stack_table_add_lost(StackTable *table, StackSource source, StackAmount amount) {
    add_entry(table, &(StackKey){.site = NO_SITE, .source = source, .part = PART_LOST}, amount);
}

static int compare_serials(const void *a, const void *b) {
    return ORDER(((const StackMemory *)a)->serial, ((const StackMemory *)b)->serial);
}

int stack_snapshot_take(const StackTable *table, unsigned details, StackSnapshot *ret) {
    size_t count = 1;

    for (unsigned detail = 0; detail < details; detail++)
        count += HASH_COUNT(table->entries[detail]);
    *ret = (StackSnapshot){.items = calloc(count, sizeof(StackMemory)), .clock = table->clock};
    if (!ret->items)
        return -ENOMEM;
    for (unsigned detail = 0; detail < details; detail++)
        FOR_EACH_STACK(entry, table, detail)
            ret->items[ret->count++] = (StackMemory){entry->serial, entry->amount};
    qsort(ret->items, ret->count, sizeof(StackMemory), compare_serials);
    return 0;
}

void stack_snapshot_done(StackSnapshot *snapshot) {
    free(snapshot->items);
}

StackAmount stack_snapshot_find(const StackSnapshot *snapshot, const StackEntry *entry) {
    const StackMemory *found = snapshot->count == 0
                                   ? NULL
                                   : bsearch(&(StackMemory){.serial = entry->serial}, snapshot->items,
                                             snapshot->count, sizeof(StackMemory), compare_serials);
    return found ? found->amount : (StackAmount){0};
}
