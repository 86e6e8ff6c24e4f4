#pragma once

/* A profile's stack samples.
 *
 * A sample is added to up to four entries: with and without its stack, and with and without its caller. Those
 * with neither are few, and stay. Of the others the table keeps a bounded number, so what an entry with no
 * stack has beyond those with one is the weight of the stacks that found no room. */

#include "bpf/shared/stacks.h"
#include "daemon/store/row.h"
#include "lib/report/report.h"

/* As a part: samples that never reached the daemon. */
#define PART_LOST ACCOUNT_PARTS

typedef enum Waker {
    WAKER_NONE,
    WAKER_COMMAND,
    WAKER_HIDDEN,
    WAKER_IRQ,
    WAKER_SOFTIRQ,
} Waker;

/* Which of the four an entry is. */
enum {
    DETAIL_STACK = 1 << 0,
    DETAIL_CALLER = 1 << 1,
    DETAILS = 4,
};

/* It has no padding, and ends after the frames in use. */
typedef struct StackKey {
    RowKey caller;
    char waker_comm[COMM_SIZE];
    uint16_t site;
    uint16_t n_frames;
    uint8_t source;
    uint8_t part; /* an AccountPart; a fault in a call is ACCOUNT_FAULTS too */
    uint8_t waker;
    uint8_t detail;
    const char *frames[STACK_FRAMES_MAX + 2]; /* from the root. They outlive the table, and go by address */
} StackKey;

typedef struct StackAmount {
    double weight;
    double samples;
} StackAmount;

typedef struct StackEntry {
    UT_hash_handle hh;
    uint64_t serial; /* never used twice */
    uint64_t used;   /* the table's `clock` at its last sample */
    StackAmount amount;
    StackKey key;
} StackEntry;

/* Start with {.limit = N, .has_callers = ...}. */
typedef struct StackTable {
    size_t limit; /* of stacks; half as many of each detail with a caller */
    bool has_callers;
    StackEntry *entries[DETAILS];
    uint64_t clock;
    uint64_t callers_dropped; /* `clock` when an entry with a caller and no stack last made room */
} StackTable;

#define FOR_EACH_STACK(entry, table, detail) \
    for (const StackEntry *(entry) = (table)->entries[detail]; (entry); (entry) = (entry)->hh.next)

void stack_table_done(StackTable *table);
/* It changes the key. */
void stack_table_add(StackTable *table, StackKey *key, StackAmount amount);
void stack_table_add_lost(StackTable *table, StackSource source, StackAmount amount);

/* The amounts at one moment. Zero is that of the start. */
typedef struct StackSnapshot {
    struct StackMemory *items;
    size_t count;
    uint64_t clock;
} StackSnapshot;

/* Of the entries whose detail is below `details`. */
int stack_snapshot_take(const StackTable *table, unsigned details, StackSnapshot *ret);
void stack_snapshot_done(StackSnapshot *snapshot);
StackAmount stack_snapshot_find(const StackSnapshot *snapshot, const StackEntry *entry);
