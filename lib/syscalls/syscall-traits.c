#include "lib/syscalls/syscall-traits.h"

#include <string.h>

#include "lib/util/macros.h"

#define UNKNOWN_SIGNATURE "------"

/* A 32-bit ABI passes a 64-bit value in two registers, which on arm must start at an even one. The oldest
 * i386 calls take a pointer to their arguments. */
static const struct {
    Abi abi;
    const char *name;
    const char *signature;
} exceptions[] = {
    {ABI_I386, "fadvise64", "f---o"},
    {ABI_I386, "fallocate", "f-----"},
    {ABI_I386, "fanotify_mark", "f----p"},
    {ABI_I386, "lookup_dcookie", "----"},
    {ABI_I386, "mmap", "-"},
    {ABI_I386, "pread64", "f-s--"},
    {ABI_I386, "preadv", "f----"},
    {ABI_I386, "pwrite64", "f-s--"},
    {ABI_I386, "pwritev", "f----"},
    {ABI_I386, "readahead", "f---"},
    {ABI_I386, "select", "-"},
    {ABI_I386, "sync_file_range", "f-----"},
    {ABI_X32, "preadv2", "f----"},
    {ABI_X32, "pwritev2", "f----"},
    {ABI_ARM, "fadvise64_64", "fo----"},
    {ABI_ARM, "fallocate", "f-----"},
    {ABI_ARM, "fanotify_mark", "f----p"},
    {ABI_ARM, "ftruncate64", "f---"},
    {ABI_ARM, "lookup_dcookie", "----"},
    {ABI_ARM, "pread64", "f-s---"},
    {ABI_ARM, "preadv", "f----"},
    {ABI_ARM, "pwrite64", "f-s---"},
    {ABI_ARM, "pwritev", "f----"},
    {ABI_ARM, "readahead", "f----"},
    {ABI_ARM, "truncate64", "p---"},
};

static const char *signature_of(const Syscall *call, Abi abi) {
    if (!call || !call->signature)
        return UNKNOWN_SIGNATURE;
    if (abi != ABI_X86_64 && abi != ABI_AARCH64)
        for (size_t i = 0; i < ARRAY_SIZE(exceptions); i++)
            if (exceptions[i].abi == abi && strcmp(exceptions[i].name, call->name) == 0)
                return exceptions[i].signature;
    return call->signature;
}

static int8_t position_of(const char *signature, char letter) {
    const char *found = strchr(signature, letter);
    return (int8_t)(found ? found - signature : -1);
}

SyscallTraits syscall_traits(Abi abi, int64_t number) {
    const Syscall *call = syscall_by_number(abi, number);
    const char *signature = signature_of(call, abi);
    const uint32_t flags = call ? call->flags : 0;
    const int8_t op_argument = position_of(signature, 'o');

    return (SyscallTraits){
        .n_arguments = (int8_t)strlen(signature),
        .fd_argument = position_of(signature, 'f'),
        .path_argument = position_of(signature, 'p'),
        .size_argument = position_of(signature, 's'),
        .op_argument = op_argument,
        .op_mask = call && op_argument >= 0 ? syscall_op_mask(call->name) : 0,
        .returns_bytes = flags & CALL_RETURNS_BYTES,
        .forks = flags & CALL_FORKS,
        .execs = flags & CALL_EXECS,
        .sigreturns = flags & CALL_SIGRETURNS,
        .closes = flags & CALL_CLOSES,
    };
}
