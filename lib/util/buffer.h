#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "lib/util/macros.h"

/* Growing text. Zero is an empty buffer, and `data` ends in a NUL once anything was added. Running out
 * of memory sets `failed` and makes every later addition do nothing, so a writer checks once, at the end. */
typedef struct Buffer {
    char *data;
    size_t length;
    size_t capacity;
    bool failed;
} Buffer;

void buffer_done(Buffer *buffer);
/* Empties the buffer and forgets a failure, but keeps its memory. */
void buffer_clear(Buffer *buffer);
/* Room for `extra` more bytes and the NUL, at the end of the text; NULL once the buffer has failed. A caller
 * that writes there says how much with buffer_advance(). */
char *buffer_reserve(Buffer *buffer, size_t extra);
void buffer_advance(Buffer *buffer, size_t written);
void buffer_add_bytes(Buffer *buffer, const char *bytes, size_t length);
void buffer_add(Buffer *buffer, const char *text);
PRINTF_LIKE(2, 3) void buffer_printf(Buffer *buffer, const char *format, ...);
/* Never NULL. */
const char *buffer_text(const Buffer *buffer);
/* Hands the text over as a string to free, and leaves the buffer empty. NULL if it had failed. */
char *buffer_take(Buffer *buffer);
