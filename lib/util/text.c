#include "lib/util/text.h"

#include <string.h>

#define WHITE_SPACE " \t\r\n\f\v"

size_t utf8_decode(const char *text, uint32_t *ret_character) {
    static const uint32_t least_of_length[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    const unsigned char lead = (unsigned char)text[0];

    if (lead == 0 || (lead >= 0x80 && lead < 0xc0) || lead >= 0xf8)
        return 0;
    if (lead < 0x80) {
        *ret_character = lead;
        return 1;
    }

    const size_t length = 2U + (lead >= 0xe0) + (lead >= 0xf0);
    uint32_t character = lead & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        const unsigned char next = (unsigned char)text[i];
        if ((next & 0xc0) != 0x80)
            return 0;
        character = character << 6 | (next & 0x3fU);
    }
    if (character < least_of_length[length] || character > 0x10ffff ||
        (character >= 0xd800 && character <= 0xdfff))
        return 0;
    *ret_character = character;
    return length;
}

bool utf8_is_valid(const char *text) {
    uint32_t character = 0;
    for (size_t length = 1; length > 0; text += length)
        length = utf8_decode(text, &character);
    return *text == '\0';
}

bool character_is_inert(uint32_t character) {
    static const struct {
        uint32_t first;
        uint32_t last;
    } active[] = {
        {0x0000, 0x001f}, /* C0 controls */
        {0x007f, 0x009f}, /* DEL, C1 controls */
        {0x061c, 0x061c}, /* Arabic letter mark */
        {0x200b, 0x200b}, /* zero-width space */
        {0x200e, 0x200f}, /* direction marks */
        {0x2028, 0x202e}, /* line and paragraph separators, direction embeddings and overrides */
        {0x2060, 0x206f}, /* invisible operators, direction isolates */
        {0xfeff, 0xfeff}, /* byte order mark */
    };

    for (size_t i = 0; i < ARRAY_SIZE(active) && active[i].first <= character; i++)
        if (character <= active[i].last)
            return false;
    return true;
}

/* How many bytes at the start of the text are inert, and not among the ASCII characters in `marked`. */
static size_t plain_span(const char *text, const char *marked) {
    for (size_t span = 0;;) {
        uint32_t character = 0;
        const size_t length = utf8_decode(text + span, &character);
        if (length == 0 || !character_is_inert(character) || (*marked && strchr(marked, text[span])))
            return span;
        span += length;
    }
}

/* Adds the escape for what `text` starts with, and returns how many bytes that stands for. */
static size_t add_escape(Buffer *buffer, const char *text) {
    uint32_t character = 0;
    const size_t length = utf8_decode(text, &character);

    if (length > 1)
        buffer_printf(buffer, "\\u%04x", character);
    else
        buffer_printf(buffer, "\\x%02x", (unsigned char)*text);
    return MAX(length, 1);
}

void text_add_escaped(Buffer *buffer, const char *text, const char *marked) {
    for (;;) {
        const size_t span = plain_span(text, marked);
        buffer_add_bytes(buffer, text, span);
        text += span;
        if (*text == '\0')
            return;
        if (strchr(marked, *text))
            buffer_printf(buffer, "\\%c", *text++);
        else
            text += add_escape(buffer, text);
    }
}

void text_add_inert(Buffer *buffer, const char *text) {
    text_add_escaped(buffer, text, "");
}

void text_add_quoted(Buffer *buffer, const char *text) {
    buffer_add(buffer, "\"");
    text_add_escaped(buffer, text, "\"\\");
    buffer_add(buffer, "\"");
}

char *text_inert(const char *text) {
    Buffer buffer = {0};
    text_add_inert(&buffer, text);
    return buffer_take(&buffer);
}

bool text_is_inert(const char *text) {
    return text[plain_span(text, "")] == '\0';
}

char *text_trim(char *text) {
    for (size_t length = strlen(text); length > 0 && strchr(WHITE_SPACE, text[length - 1]); length--)
        text[length - 1] = '\0';
    return text + strspn(text, WHITE_SPACE);
}

const char *text_after_prefix(const char *text, const char *prefix) {
    const size_t length = strlen(prefix);
    return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

bool text_has_suffix(const char *text, const char *suffix) {
    const size_t length = strlen(text);
    const size_t suffix_length = strlen(suffix);
    return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}
