#include "daemon/profile/ledger.h"

#include <math.h>
#include <string.h>

void ledger_done(Ledger *ledger) {
    row_set_done(&ledger->rows);
    for (unsigned slot = 0; slot < SLOTS; slot++)
        free(ledger->last[slot]);
}

static SlotSums difference(const SlotSums *now, const SlotSums *before) {
    SlotSums change = *now;
    for (size_t i = 0; i < sizeof(SlotSums) / sizeof(__u64); i++)
        ((__u64 *)&change)[i] -= ((const __u64 *)before)[i];
    return change;
}

static void add_sums(Row *row, unsigned columns, const Sums groups[GROUPS_MAX]) {
    row->measured += (double)groups[0].measured;
    row->sum.weight += (double)groups[0].weight;
    row->sum.switches += (double)groups[0].switches;
    row->sum.bytes += (double)groups[0].bytes;
    for (unsigned column = 0; column < columns; column++) {
        const Sums *sums = &groups[column / GROUP_COLUMNS];
        row->columns[column].weight += (double)sums->weight;
        row->columns[column].raw += (double)sums->raw[column % GROUP_COLUMNS];
        row->columns[column].bias += ldexp((double)sums->bias[column % GROUP_COLUMNS], -BIAS_SHIFT);
    }
}

static void add_slot(const Ledger *ledger, Row *row, const SlotSums *change) {
    const Counts *counts = &change->counts;
    const double measured = (double)change->sums[0].measured;
    const double started = row->key.slot == SLOT_QUANTUM ? measured : (double)counts->started;

    add_sums(row, ledger->rows.columns, change->sums);
    row->sum.thinning += (double)change->info.thinning;
    row->count.calls += (double)counts->calls;
    row->count.errors += (double)counts->errors;
    row->count.interrupted += (double)counts->interrupted;
    row->count.denied += (double)counts->denied;
    row->count.lost += (double)counts->lost;
    row->count.runtime += (double)counts->runtime;
    row->count.in_flight += started - measured - (double)counts->lost;
    /* Where every call is chosen, one that seems not to be is a few instructions from it. */
    if (ledger->thins && (row->key.slot < SYSCALL_SLOTS || row->key.slot == SLOT_QUANTUM))
        row->count.unchosen += (double)counts->calls - started;
    else
        row->count.in_flight += (double)counts->calls - started;

    for (unsigned column = 0; column < ledger->rows.columns; column++) {
        const Spread *spread = &change->spreads[column];
        row->columns[column].weight -= (double)spread->missing;
        row->columns[column].lone += (double)spread->lone;
        for (int size = 0; size < SQUARE_SUMS; size++)
            row->columns[column].squares += ldexp((double)spread->squares[size], size * SQUARE_SHIFT);
    }
}

static void add_rowless(const Ledger *ledger, Row *row, const SlotSums *change) {
    add_sums(row, ledger->rows.columns, change->rowless);
    row->count.calls += (double)change->rowless[0].weight;
    row->count.errors += (double)change->info.rowless_errors;
    for (unsigned column = 0; column < ledger->rows.columns; column++)
        row->columns[column].weight -= (double)change->spreads[column].rowless_missing;
}

int ledger_update_slot(Ledger *ledger, unsigned slot, const SlotSums *now) {
    if (!ledger->last[slot])
        ledger->last[slot] = calloc(1, sizeof(SlotSums));
    if (!ledger->last[slot])
        return -ENOMEM;
    if (memcmp(now, ledger->last[slot], sizeof(SlotSums)) == 0)
        return 0;

    bool overflowed = false;
    for (unsigned group = 0; group < GROUPS_MAX; group++)
        overflowed |= now->rowless[group].measured != 0;
    Row *row = row_set_ensure(&ledger->rows, &(RowKey){.slot = slot});
    Row *rowless =
        overflowed ? row_set_ensure(&ledger->rows, &(RowKey){.slot = slot, .kind = ROW_OTHER}) : NULL;
    if (!row || (overflowed && !rowless))
        return -ENOMEM;

    const SlotSums change = difference(now, ledger->last[slot]);
    add_slot(ledger, row, &change);
    if (rowless)
        add_rowless(ledger, rowless, &change);
    *ledger->last[slot] = *now;
    return 0;
}

static bool has_new_calls(const Ledger *ledger, const Arena *arena, unsigned slot) {
    return !ledger->last[slot] || ledger->last[slot]->counts.calls != arena_calls(arena, slot);
}

int ledger_update(Ledger *ledger, const Arena *arena, LedgerPart part) {
    const ArenaHeader *header = arena_header(arena);

    for (unsigned slot = 0; slot < SLOTS; slot++) {
        if (!header->touched[slot] || (part == LEDGER_CALLED && !has_new_calls(ledger, arena, slot)))
            continue;
        SlotSums now;
        arena_read(arena, slot, &now);
        const int r = ledger_update_slot(ledger, slot, &now);
        if (r < 0)
            return r;
    }
    return 0;
}
