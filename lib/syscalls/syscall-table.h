#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum Abi {
    ABI_X86_64,
    ABI_I386,
    ABI_X32,
    ABI_AARCH64,
    ABI_ARM,
    ABI_COUNT,
} Abi;

/* Every number with a name is below the limit, but for the few that arm keeps just above its private base. */
#define SYSCALL_NUMBER_LIMIT 576
#define SYSCALL_ARM_PRIVATE_BASE 0xf0000
#define SYSCALL_ARM_PRIVATE_COUNT 8

typedef enum SyscallFlag {
    /* The classes of strace. */
    CLASS_DESC = 1 << 0,
    CLASS_FILE = 1 << 1,
    CLASS_NETWORK = 1 << 2,
    CLASS_PROCESS = 1 << 3,
    CLASS_SIGNAL = 1 << 4,
    CLASS_IPC = 1 << 5,
    CLASS_MEMORY = 1 << 6,
    CLASS_CREDS = 1 << 7,
    CLASS_CLOCK = 1 << 8,
    CLASS_PURE = 1 << 9,
    CLASS_STAT = 1 << 10,
    CLASS_LSTAT = 1 << 11,
    CLASS_FSTAT = 1 << 12,
    CLASS_ANY_STAT = 1 << 13,
    CLASS_STATFS = 1 << 14,
    CLASS_FSTATFS = 1 << 15,
    CLASS_ANY_STATFS = 1 << 16,
    /* See SyscallTraits. */
    CALL_RETURNS_BYTES = 1 << 17,
    CALL_FORKS = 1 << 18,
    CALL_EXECS = 1 << 19,
    CALL_SIGRETURNS = 1 << 20,
    CALL_CLOSES = 1 << 21,
} SyscallFlag;

/* A call under the name that strace gives it, in all the ABIs that have it. */
typedef struct Syscall {
    const char *name;
    int32_t numbers[ABI_COUNT]; /* -1 where an ABI lacks it */
    /* A letter an argument: 'f' the descriptor, 'p' the path, 'o' the operation, 's' a size, '-' any other.
     * NULL when unknown. Some ABIs differ: ask syscall_traits(). */
    const char *signature;
    uint32_t flags;
} Syscall;

const char *abi_name(Abi abi);
/* The ABIs of this build's architecture: 0 is the native one, 1 the 32-bit one, 2 x32. */
size_t host_abi_count(void);
Abi host_abi(size_t index);

/* All calls, sorted by name. The look-ups below return pointers into this array, or NULL. */
extern const Syscall syscall_table[];
extern const size_t syscall_table_size;

const Syscall *syscall_by_name(const char *name);
const Syscall *syscall_by_number(Abi abi, int64_t number);
/* Whether any ABI of this build's architecture has the call. */
bool syscall_is_on_host(const Syscall *call);

/* NULL for a number with no name. x32 numbers are given without bit 30. Constant time. */
const char *syscall_name(Abi abi, int64_t number);
/* -1 when the ABI has no such call. */
int64_t syscall_number(Abi abi, const char *name);

typedef struct SyscallLabel {
    char text[32];
} SyscallLabel;

/* The name, or "syscall_N" for a number that has none. Returns a constant or `storage->text`. */
const char *syscall_label(Abi abi, int64_t number, SyscallLabel *storage);
