#pragma once

#include "bpf/layout.h"
#include "lib/syscalls/syscall-set.h"

/* Which syscall each of the probe's slots stands for. */

typedef struct SlotCall {
    Abi abi;
    int64_t number;
    bool is_one_call; /* false for a spare slot with no owner, and for the one that the rest share */
} SlotCall;

/* Fills in what the rules say of each call. */
void slots_init(Config *config);
/* Makes the profile count just the calls of the set, one in `period`. */
void slots_enrol(Config *config, unsigned profile, const SyscallSet *set, uint16_t period);
void slots_withdraw(Config *config, unsigned profile);

/* `spares` is the Config's, or a copy. */
SlotCall slot_call(const __u64 spares[SPARE_SLOTS], unsigned slot);
const char *slot_name(const __u64 spares[SPARE_SLOTS], unsigned slot, SyscallLabel *storage);
bool slot_is_in(const __u64 spares[SPARE_SLOTS], unsigned slot, const SyscallSet *set);
