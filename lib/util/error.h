#pragma once

#include "lib/util/macros.h"

/* Why something failed, for a person (`message`) and for a script (`code`, such as "unknown-syscall").
 * Library code fills one in and returns a negative errno; only program code prints it. */
typedef struct Error {
    char code[32];
    char message[768];
} Error;

PRINTF_LIKE(3, 4) void error_format(Error *error, const char *code, const char *format, ...);

/* Fills in `error`, which may be NULL, and evaluates to -errnum. */
#define error_set(error, errnum, code, ...)     \
    ({                                          \
        const int errnum_ = (errnum);           \
        error_format(error, code, __VA_ARGS__); \
        errnum_ > 0 ? -errnum_ : -EIO;          \
    })

#define error_no_memory(error) error_set(error, ENOMEM, "no-memory", "out of memory")

/* Puts context, such as "pmusysd.conf:3: ", in front of the message. */
PRINTF_LIKE(2, 3) void error_prefix(Error *error, const char *format, ...);
