#pragma once

#include <stdint.h>
#include <string.h>

#include "lib/util/error.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Like assert(), whatever NDEBUG says. */
#define require(condition)                                                            \
    do {                                                                              \
        if (!(condition)) {                                                           \
            fprintf(stderr, "%s:%d: not true: %s\n", __FILE__, __LINE__, #condition); \
            abort();                                                                  \
        }                                                                             \
    } while (0)

/* The input up to its first NUL, as a string to free. */
static inline char *fuzz_text(const uint8_t *data, size_t size) {
    char *text = strndup((const char *)data, size);
    require(text);
    return text;
}

/* Whether the result is a success. A failure must have said why. */
static inline int accepted(int result, const Error *error) {
    require(result >= 0 || (error->code[0] != '\0' && error->message[0] != '\0'));
    return result >= 0;
}
