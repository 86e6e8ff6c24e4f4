#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A syscall has failed when it returns -1 to -ERRNO_MAX. */
#define ERRNO_MAX 4095

/* "ENOENT" for 2, and the kernel's private codes, such as "ERESTARTSYS". NULL for a number with no name.
 * All five ABIs share one numbering. */
const char *errno_name(int64_t number);

typedef struct ErrnoLabel {
    char text[32];
} ErrnoLabel;

/* The name, or "errno_N" for a number that has none. Returns a constant or `storage->text`. */
const char *errno_label(int64_t number, ErrnoLabel *storage);

/* Whether a call that returns -number was interrupted, and will be restarted or turned into EINTR. */
bool errno_is_restart(int64_t number);
