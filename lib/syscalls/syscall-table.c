#include "lib/syscalls/syscall-table.h"

#include <assert.h>
#include <inttypes.h>
#include <string.h>

#include "lib/util/macros.h"

const Syscall syscall_table[] = {
#include "lib/syscalls/syscalls.inc"
};
const size_t syscall_table_size = ARRAY_SIZE(syscall_table);

#if defined(__x86_64__)
static const Abi host_abis[] = {ABI_X86_64, ABI_I386, ABI_X32};
#elif defined(__aarch64__)
static const Abi host_abis[] = {ABI_AARCH64, ABI_ARM};
#else
#error "pmusys supports x86-64 and arm64"
#endif

/* Positions in the table, plus one; filled before main() and constant from then on. */
static uint16_t positions[ABI_COUNT][SYSCALL_NUMBER_LIMIT + SYSCALL_ARM_PRIVATE_COUNT];

/* Where a number is in `positions`, or -1. */
static int slot_of(int64_t number) {
    if (number >= 0 && number < SYSCALL_NUMBER_LIMIT)
        return (int)number;
    if (number >= SYSCALL_ARM_PRIVATE_BASE && number < SYSCALL_ARM_PRIVATE_BASE + SYSCALL_ARM_PRIVATE_COUNT)
        return SYSCALL_NUMBER_LIMIT + (int)(number - SYSCALL_ARM_PRIVATE_BASE);
    return -1;
}

__attribute__((constructor)) static void index_by_number(void) {
    for (size_t i = 0; i < syscall_table_size; i++)
        for (Abi abi = 0; abi < ABI_COUNT; abi++) {
            const int slot = slot_of(syscall_table[i].numbers[abi]);
            assert(slot >= 0 || syscall_table[i].numbers[abi] < 0);
            if (slot >= 0)
                positions[abi][slot] = (uint16_t)(i + 1);
        }
}

const char *abi_name(Abi abi) {
    static const char *const names[ABI_COUNT] = {
        [ABI_X86_64] = "x86_64",   [ABI_I386] = "i386", [ABI_X32] = "x32",
        [ABI_AARCH64] = "aarch64", [ABI_ARM] = "arm",
    };
    return names[abi];
}

size_t host_abi_count(void) {
    return ARRAY_SIZE(host_abis);
}

Abi host_abi(size_t index) {
    assert(index < ARRAY_SIZE(host_abis));
    return host_abis[index];
}

static int compare_name(const void *name, const void *call) {
    return strcmp(name, ((const Syscall *)call)->name);
}

const Syscall *syscall_by_name(const char *name) {
    return bsearch(name, syscall_table, syscall_table_size, sizeof(Syscall), compare_name);
}

const Syscall *syscall_by_number(Abi abi, int64_t number) {
    const int slot = slot_of(number);
    return slot >= 0 && positions[abi][slot] > 0 ? &syscall_table[positions[abi][slot] - 1] : NULL;
}

bool syscall_is_on_host(const Syscall *call) {
    for (size_t i = 0; i < ARRAY_SIZE(host_abis); i++)
        if (call->numbers[host_abis[i]] >= 0)
            return true;
    return false;
}

const char *syscall_name(Abi abi, int64_t number) {
    const Syscall *call = syscall_by_number(abi, number);
    return call ? call->name : NULL;
}

int64_t syscall_number(Abi abi, const char *name) {
    const Syscall *call = syscall_by_name(name);
    return call ? call->numbers[abi] : -1;
}

const char *syscall_label(Abi abi, int64_t number, SyscallLabel *storage) {
    const char *name = syscall_name(abi, number);
    if (name)
        return name;
    snprintf(storage->text, sizeof(storage->text), "syscall_%" PRId64, number);
    return storage->text;
}
