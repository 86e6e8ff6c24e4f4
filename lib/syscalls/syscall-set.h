#pragma once

#include "lib/syscalls/syscall-table.h"
#include "lib/util/error.h"

/* Syscalls chosen in strace's notation: "openat", "read,write", "%file", "/^epoll", "syscall_999",
 * "all", "none". What follows a "!" is taken away; a "?" in front of an item lets it match nothing.
 * A name stands for that call in every ABI. NULL is the set of all calls, nameless ones too. */
typedef struct SyscallSet SyscallSet;

/* `include` NULL or empty means all; `exclude` may be NULL. Fails with "unknown-syscall" and the nearest
 * match. Gives NULL when nothing is left out. */
int syscall_set_parse(const char *include, const char *exclude, SyscallSet **ret, Error *error);
int syscall_set_copy(const SyscallSet *set, SyscallSet **ret);
void syscall_set_free(SyscallSet *set);
DEFINE_CLEANUP(SyscallSet, syscall_set_free)

bool syscall_set_equal(const SyscallSet *a, const SyscallSet *b);
bool syscall_set_contains(const SyscallSet *set, Abi abi, int64_t number);
/* Whether the call was asked for by its own name, rather than by a class or a pattern. */
bool syscall_set_names(const SyscallSet *set, Abi abi, int64_t number);
/* Whether the set holds any number that has no name. */
bool syscall_set_has_nameless(const SyscallSet *set);
/* The set as it could be typed again. */
const char *syscall_set_text(const SyscallSet *set);

/* The classes that a set may name, such as "%file". The array ends with a NULL name. */
typedef struct SyscallClass {
    const char *name;
    SyscallFlag flag;
} SyscallClass;

extern const SyscallClass syscall_classes[];
