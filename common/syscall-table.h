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

const char *abi_name(Abi abi);
/* The ABIs of this build's architecture: 0 is the native one, 1 the 32-bit one, 2 x32. */
size_t host_abi_count(void);
Abi host_abi(size_t index);

/* NULL for a number with no name. x32 numbers are given without bit 30. Constant time. */
const char *syscall_name(Abi abi, int64_t number);
/* -1 when the ABI has no such call. */
int64_t syscall_number(Abi abi, const char *name);
