#include "daemon/bpf/sites.h"

#include "lib/syscalls/syscall-traits.h"

static const unsigned first_slots[] = {SLOT_NATIVE, SLOT_COMPAT, SLOT_X32};

SlotCall slot_call(const __u64 spares[SPARE_SLOTS], unsigned slot) {
    if (slot < SLOT_SPARE) {
        const size_t abi = slot < SLOT_COMPAT ? 0 : slot < SLOT_X32 ? 1 : 2;
        if (abi < host_abi_count())
            return (SlotCall){.abi = host_abi(abi), .number = slot - first_slots[abi], .is_one_call = true};
    } else if (slot < SLOT_OTHER && spares[slot - SLOT_SPARE] != 0) {
        const uint64_t key = spares[slot - SLOT_SPARE];
        return (SlotCall){.abi = host_abi((key >> 32) - 1), .number = (int32_t)key, .is_one_call = true};
    }
    return (SlotCall){.abi = host_abi(0)};
}

const char *slot_name(const __u64 spares[SPARE_SLOTS], unsigned slot, SyscallLabel *storage) {
    const SlotCall call = slot_call(spares, slot);
    return call.is_one_call ? syscall_label(call.abi, call.number, storage) : "(other)";
}

bool slot_is_in(const __u64 spares[SPARE_SLOTS], unsigned slot, const SyscallSet *set) {
    const SlotCall call = slot_call(spares, slot);
    return call.is_one_call ? syscall_set_contains(set, call.abi, call.number) : set == NULL;
}

void slots_init(Config *config) {
    if (host_abi(1) == ABI_ARM)
        for (unsigned i = 0; i < SYSCALL_ARM_PRIVATE_COUNT; i++)
            config->spares[i] = SPARE_KEY(1, SYSCALL_ARM_PRIVATE_BASE + i);

    for (unsigned slot = 0; slot < SYSCALL_SLOTS; slot++) {
        const SlotCall call = slot_call(config->spares, slot);
        const SyscallTraits traits = syscall_traits(call.abi, call.is_one_call ? call.number : -1);
        config->rules[slot] = (Rule){
            .watch = traits.execs ? (ProfileMask)~0U : 0,
            .flags = (traits.returns_bytes ? RULE_BYTES : 0) | (traits.forks ? RULE_FORKS : 0) |
                     (traits.execs ? RULE_EXECS : 0) | (traits.sigreturns ? RULE_SIGRETURNS : 0) |
                     (traits.closes ? RULE_CLOSES : 0),
            .fd_argument = traits.fd_argument,
            .op_argument = traits.op_argument,
            .path_argument = traits.path_argument,
            .op_mask = traits.op_mask,
        };
    }
}

static void rule_set_profiles(Rule *rule, ProfileMask profiles) {
    rule->profiles = profiles;
    if (!(rule->flags & RULE_EXECS))
        rule->watch = profiles;
}

void slots_enrol(Config *config, unsigned profile, const SyscallSet *set, uint16_t period) {
    for (unsigned slot = 0; slot < SYSCALL_SLOTS; slot++) {
        Rule *rule = &config->rules[slot];
        rule->periods[profile] = period;
        /* Nobody knows yet what will take a spare slot. Reports leave out what the set turns out to lack. */
        if (slot_call(config->spares, slot).is_one_call ? slot_is_in(config->spares, slot, set)
                                                        : syscall_set_has_nameless(set))
            rule_set_profiles(rule, rule->profiles | 1U << profile);
    }
    config->rules[SLOT_QUANTUM].periods[profile] = period;
}

void slots_withdraw(Config *config, unsigned profile) {
    for (unsigned slot = 0; slot < SYSCALL_SLOTS; slot++)
        rule_set_profiles(&config->rules[slot], config->rules[slot].profiles & ~(1U << profile));
}
