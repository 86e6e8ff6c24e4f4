#include "lib/util/buffer.h"

#include <stdarg.h>
#include <string.h>

#define FIRST_CAPACITY 256

void buffer_done(Buffer *buffer) {
    free(buffer->data);
    *buffer = (Buffer){0};
}

void buffer_clear(Buffer *buffer) {
    buffer->length = 0;
    buffer->failed = false;
    if (buffer->data)
        buffer->data[0] = '\0';
}

static bool grow(Buffer *buffer, size_t extra) {
    if (extra > SIZE_MAX / 4 || buffer->length > SIZE_MAX / 4)
        return false;

    const size_t capacity = MAX(MAX(buffer->capacity * 2, FIRST_CAPACITY), buffer->length + extra + 1);
    char *data = realloc(buffer->data, capacity);
    if (!data)
        return false;
    data[buffer->length] = '\0';
    buffer->data = data;
    buffer->capacity = capacity;
    return true;
}

char *buffer_reserve(Buffer *buffer, size_t extra) {
    if (buffer->failed)
        return NULL;
    if ((!buffer->data || extra >= buffer->capacity - buffer->length) && !grow(buffer, extra)) {
        buffer->failed = true;
        return NULL;
    }
    return buffer->data + buffer->length;
}

void buffer_advance(Buffer *buffer, size_t written) {
    buffer->length += written;
    buffer->data[buffer->length] = '\0';
}

void buffer_add_bytes(Buffer *buffer, const char *bytes, size_t length) {
    char *room = buffer_reserve(buffer, length);
    if (!room || length == 0)
        return;
    memcpy(room, bytes, length);
    buffer_advance(buffer, length);
}

void buffer_add(Buffer *buffer, const char *text) {
    buffer_add_bytes(buffer, text, strlen(text));
}

void buffer_printf(Buffer *buffer, const char *format, ...) {
    /* The first attempt uses the room that there is, and learns the length if that is too little. */
    size_t needed = 0;
    for (;;) {
        char *room = buffer_reserve(buffer, needed);
        if (!room)
            return;

        const size_t size = buffer->capacity - buffer->length;
        va_list arguments;
        va_start(arguments, format);
        const int length = vsnprintf(room, size, format, arguments);
        va_end(arguments);
        if (length >= 0 && (size_t)length < size) {
            buffer->length += (size_t)length;
            return;
        }

        room[0] = '\0';
        buffer->failed = length < 0;
        needed = (size_t)length;
    }
}

const char *buffer_text(const Buffer *buffer) {
    return buffer->data ? buffer->data : "";
}

char *buffer_take(Buffer *buffer) {
    char *text = buffer_reserve(buffer, 0) ? TAKE_PTR(buffer->data) : NULL;
    buffer_done(buffer);
    return text;
}
