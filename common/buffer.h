#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/macros.h"

/* Growing text. Zero is an empty buffer, and `data` ends in a NUL once anything was added. Running out
 * of memory sets `failed` and makes every later addition do nothing, so a writer checks once, at the end. */
typedef struct Buffer {
    char *data;
    size_t length;
    size_t capacity;
    bool failed;
} Buffer;

void buffer_done(Buffer *buffer);
void buffer_clear(Buffer *buffer);
void buffer_add_bytes(Buffer *buffer, const char *bytes, size_t length);
void buffer_add(Buffer *buffer, const char *text);
PRINTF_LIKE(2, 3) void buffer_printf(Buffer *buffer, const char *format, ...);
/* Never NULL. */
const char *buffer_text(const Buffer *buffer);
