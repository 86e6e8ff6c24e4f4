#pragma once

#include <stdint.h>

/* A syscall has failed when it returns -1 to -ERRNO_MAX. */
#define ERRNO_MAX 4095

typedef struct ErrnoLabel {
    char text[32];
} ErrnoLabel;

/* "ENOENT" for 2, the kernel's private codes such as "ERESTARTSYS", or "errno_N" for a number with no name.
 * All five ABIs share one numbering. Returns a constant or `storage->text`. */
const char *errno_label(int64_t number, ErrnoLabel *storage);
