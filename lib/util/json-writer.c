#include "lib/util/json-writer.h"

#include <math.h>
#include <string.h>

#include "lib/util/text.h"

/* The most that a number or a literal takes. */
#define SCALAR_ROOM 48
/* The most that one byte of a string becomes: \u001b. */
#define ESCAPE_ROOM 6
#define SIGNIFICANT_DIGITS 9

static const char hex_digits[] = "0123456789abcdef";

static const uint64_t powers_of_ten[] = {
    1,
    10,
    100,
    1000,
    10000,
    100000,
    1000000,
    10000000,
    100000000,
    1000000000,
    10000000000,
    100000000000,
    1000000000000,
    10000000000000,
    100000000000000,
    1000000000000000,
    10000000000000000,
};

/* The put_ functions write into room that was reserved, and return the new end. */

static char *put_escape(char *out, const char *prefix, unsigned char byte) {
    out = stpcpy(out, prefix);
    *out++ = hex_digits[byte >> 4];
    *out++ = hex_digits[byte & 0xf];
    return out;
}

/* Writes the first character of `*text`, which is not plain ASCII, and moves past it. */
static char *put_special(char *out, const char **text) {
    uint32_t character = 0;
    const size_t length = utf8_decode(*text, &character);
    if (length == 0)
        return put_escape(out, "\\\\x", (unsigned char)*(*text)++);

    if (character == '"' || character == '\\') {
        *out++ = '\\';
        *out++ = (char)character;
    } else if (character == '\n')
        out = stpcpy(out, "\\n");
    else if (!character_is_inert(character))
        out =
            put_escape(put_escape(out, "\\u", (unsigned char)(character >> 8)), "", (unsigned char)character);
    else
        out = mempcpy(out, *text, length);
    *text += length;
    return out;
}

static char *put_string(char *out, const char *text) {
    *out++ = '"';
    while (*text) {
        const unsigned char byte = (unsigned char)*text;
        if (byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\')
            *out++ = *text++;
        else
            out = put_special(out, &text);
    }
    *out++ = '"';
    return out;
}

/* Pads with zeros to `min_digits`. */
static char *put_digits(char *out, uint64_t value, size_t min_digits) {
    char digits[20];
    size_t count = 0;
    do {
        digits[count++] = (char)('0' + value % 10);
        value /= 10;
    } while (value > 0 || count < min_digits);
    while (count > 0)
        *out++ = digits[--count];
    return out;
}

static char *put_int(char *out, int64_t value) {
    if (value >= 0)
        return put_digits(out, (uint64_t)value, 1);
    *out++ = '-';
    return put_digits(out, -(uint64_t)value, 1);
}

static char *put_double(char *out, double value) {
    const double size = fabs(value);
    if (size == 0)
        return stpcpy(out, "0.0");
    if (size < 1e-7 || size >= 1e15)
        return out + snprintf(out, SCALAR_ROOM, "%.*e", SIGNIFICANT_DIGITS - 1, value);

    /* The fewest decimals that give enough significant digits, but one at least. */
    size_t decimals = 1;
    while (decimals < ARRAY_SIZE(powers_of_ten) - 1 &&
           size * (double)powers_of_ten[decimals] < (double)powers_of_ten[SIGNIFICANT_DIGITS - 1])
        decimals++;

    uint64_t scaled = (uint64_t)llround(size * (double)powers_of_ten[decimals]);
    for (; decimals > 1 && scaled % 10 == 0; decimals--)
        scaled /= 10;

    if (value < 0)
        *out++ = '-';
    out = put_digits(out, scaled / powers_of_ten[decimals], 1);
    *out++ = '.';
    return put_digits(out, scaled % powers_of_ten[decimals], decimals);
}

/* Writes the comma and the key, and returns room for the value, or NULL. */
static char *value_begin(JsonWriter *writer, const char *key, size_t value_room) {
    char *out =
        buffer_reserve(writer->buffer, sizeof(",\"\":") + (key ? strlen(key) * ESCAPE_ROOM : 0) + value_room);
    if (!out)
        return NULL;
    if (writer->needs_comma)
        *out++ = ',';
    if (key) {
        out = put_string(out, key);
        *out++ = ':';
    }
    return out;
}

static void value_end(JsonWriter *writer, const char *end) {
    Buffer *buffer = writer->buffer;
    buffer_advance(buffer, (size_t)(end - (buffer->data + buffer->length)));
    writer->needs_comma = true;
}

static void write_literal(JsonWriter *writer, const char *key, const char *literal) {
    char *out = value_begin(writer, key, SCALAR_ROOM);
    if (out)
        value_end(writer, stpcpy(out, literal));
}

void jw_object_begin(JsonWriter *writer, const char *key) {
    write_literal(writer, key, "{");
    writer->needs_comma = false;
}

void jw_object_end(JsonWriter *writer) {
    writer->needs_comma = false;
    write_literal(writer, NULL, "}");
}

void jw_array_begin(JsonWriter *writer, const char *key) {
    write_literal(writer, key, "[");
    writer->needs_comma = false;
}

void jw_array_end(JsonWriter *writer) {
    writer->needs_comma = false;
    write_literal(writer, NULL, "]");
}

void jw_null(JsonWriter *writer, const char *key) {
    write_literal(writer, key, "null");
}

void jw_bool(JsonWriter *writer, const char *key, bool value) {
    write_literal(writer, key, value ? "true" : "false");
}

void jw_int(JsonWriter *writer, const char *key, int64_t value) {
    char *out = value_begin(writer, key, SCALAR_ROOM);
    if (out)
        value_end(writer, put_int(out, value));
}

void jw_uint(JsonWriter *writer, const char *key, uint64_t value) {
    char *out = value_begin(writer, key, SCALAR_ROOM);
    if (out)
        value_end(writer, put_digits(out, value, 1));
}

void jw_double(JsonWriter *writer, const char *key, double value) {
    char *out = value_begin(writer, key, SCALAR_ROOM);
    if (out)
        value_end(writer, isfinite(value) ? put_double(out, value) : stpcpy(out, "null"));
}

void jw_whole(JsonWriter *writer, const char *key, double value) {
    if (fabs(value) < 0x1p63)
        jw_int(writer, key, llround(value));
    else if (value > 0 && value < 0x1p64)
        jw_uint(writer, key, (uint64_t)value);
    else
        jw_double(writer, key, value);
}

void jw_string(JsonWriter *writer, const char *key, const char *value) {
    if (!value) {
        jw_null(writer, key);
        return;
    }
    char *out = value_begin(writer, key, strlen(value) * ESCAPE_ROOM + 2);
    if (out)
        value_end(writer, put_string(out, value));
}
