#pragma once

#include <stdint.h>

/* The bits of a call's operation argument that select the operation rather than modify it; 0 for a call
 * that has no operations. */
uint32_t syscall_op_mask(const char *syscall);

/* "FUTEX_WAIT", "TCGETS", "F_SETFD"; NULL when the operation has no known name. `op` is masked. */
const char *syscall_op_name(const char *syscall, uint32_t op);
