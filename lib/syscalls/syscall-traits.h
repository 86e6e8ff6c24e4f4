#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "lib/syscalls/syscall-ops.h"
#include "lib/syscalls/syscall-table.h"

/* What a call's arguments and result mean. Argument positions count from 0; -1 is none. */
typedef struct SyscallTraits {
    int8_t n_arguments;   /* 6 when unknown */
    int8_t fd_argument;   /* the descriptor that it works on; not a dirfd */
    int8_t path_argument; /* its first path */
    int8_t size_argument; /* the bytes that it works on, if that is the second or third */
    int8_t op_argument;   /* what selects its operation */
    uint32_t op_mask;     /* the bits of that argument that do */
    bool returns_bytes;   /* a result above 0 is a number of bytes moved */
    bool forks;           /* fork, vfork, clone, clone3 */
    bool execs;           /* execve, execveat */
    bool sigreturns;      /* it restores the registers: its result is no errno, and its number is gone */
    bool closes;          /* `fd_argument` is gone when it returns */
} SyscallTraits;

SyscallTraits syscall_traits(Abi abi, int64_t number);
