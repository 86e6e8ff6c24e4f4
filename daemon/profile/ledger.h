#pragma once

#include "daemon/bpf/stats-map.h"
#include "daemon/profile/row.h"

/* A profile's sums by slot since its start. The probe's wrap around, so the ledger adds what has changed
 * since it last looked. Start with {.rows.columns = N, .thins = …}. */
typedef struct Ledger {
    RowSet rows; /* one for each slot that was used, and a ROW_OTHER for what found no finer row */
    bool thins;
    SlotSums *last[SLOTS];
} Ledger;

typedef enum LedgerPart {
    LEDGER_ALL,
    LEDGER_CALLED, /* the slots in which a call has begun since they were last read */
} LedgerPart;

void ledger_done(Ledger *ledger);
/* After a failure nothing is lost: the next call takes in the rest. */
int ledger_update(Ledger *ledger, const Arena *arena, LedgerPart part);
int ledger_update_slot(Ledger *ledger, unsigned slot, const SlotSums *now);
