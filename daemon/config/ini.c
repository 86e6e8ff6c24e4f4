/* Where systemd would warn and go on, or take a mistake as part of a value, this refuses the line: a
 * profile with a misread scope gives figures that look right. */

#include "daemon/config/ini.h"

#include <ctype.h>
#include <string.h>

#include "lib/util/text.h"

#define BOM "\xef\xbb\xbf"
#define SPACES " \t"
#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"

#define bad_syntax(error, ...) error_set(error, EINVAL, "bad-config", __VA_ARGS__)

void ini_reader_done(IniReader *reader) {
    buffer_done(&reader->physical);
    buffer_done(&reader->logical);
}

/* Gives the next line, trimmed. It ends at LF, CRLF or CR. Joined files have a BOM in the middle. */
static int read_physical(IniReader *reader, char **ret, Error *error) {
    const char *start = reader->next;
    const char *stop = start;

    while (stop < reader->end && *stop != '\n' && *stop != '\r')
        stop++;
    reader->next =
        stop + (stop < reader->end) + (reader->end - stop > 1 && stop[0] == '\r' && stop[1] == '\n');
    reader->lines_read++;

    if (memchr(start, '\0', (size_t)(stop - start))) {
        reader->line = reader->lines_read;
        return bad_syntax(error, "the line holds a NUL byte. If the file is UTF-16, save it as UTF-8");
    }
    buffer_clear(&reader->physical);
    buffer_add_bytes(&reader->physical, start, (size_t)(stop - start));
    if (!buffer_reserve(&reader->physical, 0))
        return error_no_memory(error);

    char *line = reader->physical.data;
    *ret = text_trim(line + (text_after_prefix(line, BOM) ? strlen(BOM) : 0));
    return 0;
}

/* An event's terms, such as "umask=0x3f", are in lower case. */
static bool looks_like_entry(const char *line) {
    const char *after_word = line + strspn(line, LETTERS);

    return line[0] == '[' ||
           (isupper((unsigned char)line[0]) && after_word[strspn(after_word, SPACES)] == '=');
}

/* Joins continued lines and skips comments. Leaves `logical` empty at the end of the text. */
static int read_logical(IniReader *reader, Error *error) {
    Buffer *logical = &reader->logical;

    buffer_clear(logical);
    while (reader->next < reader->end) {
        char *line;
        const int r = read_physical(reader, &line, error);
        if (r < 0)
            return r;
        if (line[0] == '#' || line[0] == ';' || (line[0] == '\0' && logical->length == 0))
            continue;

        if (logical->length == 0)
            reader->line = reader->lines_read;
        else if (looks_like_entry(line))
            return bad_syntax(error,
                              "a backslash at the end makes line %u, '%.64s', part of this one. Remove it",
                              reader->lines_read, line);

        const bool continues = text_has_suffix(line, "\\");
        if (continues)
            line[strlen(line) - 1] = ' ';
        buffer_add(logical, line);
        if (!continues)
            break;
    }
    return logical->failed ? error_no_memory(error) : 0;
}

/* What word processors and web pages put in place of spaces and quotes. */
static bool is_lookalike(uint32_t character) {
    return character == 0xa0 || character == 0x202f || character == 0x3000 || character == 0xfeff ||
           (character >= 0x2000 && character <= 0x200f) || (character >= 0x2018 && character <= 0x201f);
}

static int check_characters(const char *text, Error *error) {
    while (*text) {
        uint32_t character = 0;
        const size_t length = utf8_decode(text, &character);

        if (length == 0)
            return bad_syntax(error, "byte 0x%02x is not UTF-8. Save the file as UTF-8",
                              (unsigned char)*text);
        if ((character < ' ' && character != '\t') || (character >= 0x7f && character < 0xa0))
            return bad_syntax(error, "the line holds the control character U+%04X. Remove it", character);
        if (is_lookalike(character))
            return bad_syntax(error, "U+%04X is a typographic space or quote. Use a plain one", character);
        text += length;
    }
    return 0;
}

int ini_split_assignment(char *text, IniEntry *ret, Error *error) {
    const int r = check_characters(text, error);
    if (r < 0)
        return r;

    char *equals = strchr(text, '=');
    if (!equals || equals == text)
        return bad_syntax(error, "'%.64s' is not Key=Value", text);
    *equals = '\0';
    *ret = (IniEntry){.key = text_trim(text), .value = text_trim(equals + 1)};
    return 0;
}

static int split_section(char *text, IniEntry *ret, Error *error) {
    const int r = check_characters(text, error);
    if (r < 0)
        return r;

    char *close = strchr(text, ']');
    if (!close || close[1] != '\0')
        return bad_syntax(error, "'%.64s' must end with its ']', on a line of its own", text);
    *close = '\0';
    *ret = (IniEntry){.section = text_trim(text + 1)};
    return 0;
}

int ini_read(IniReader *reader, IniEntry *ret, Error *error) {
    char *text;

    do {
        const int r = read_logical(reader, error);
        if (r < 0 || reader->logical.length == 0)
            return r;
        text = text_trim(reader->logical.data);
    } while (*text == '\0');

    const int r = text[0] == '[' ? split_section(text, ret, error) : ini_split_assignment(text, ret, error);
    return r < 0 ? r : 1;
}

static int add_parts(const char *start, size_t length, StringList *words, Error *error) {
    AUTO_FREE char *copy = strndup(start, length);
    if (!copy)
        return error_no_memory(error);

    for (char *rest = copy, *part; (part = strsep(&rest, ","));) {
        part = text_trim(part);
        if (*part && string_list_add(words, part) < 0)
            return error_no_memory(error);
    }
    return 0;
}

/* These two return the length of what they took. */

static int take_quoted(const char *text, StringList *words, Error *error) {
    const char *close = strchr(text + 1, text[0]);

    if (!close)
        return bad_syntax(error, "the quote in %.64s is not closed", text);
    if (!strchr(SPACES ",", close[1]))
        return bad_syntax(error, "a comma or a space must follow the closing quote in %.64s", text);
    const int r = add_parts(text + 1, (size_t)(close - text - 1), words, error);
    return r < 0 ? r : (int)(close - text + 1);
}

static int take_plain(const char *text, StringList *words, Error *error) {
    const size_t length = strcspn(text, SPACES ",");

    if (text[0] == '#' || text[0] == ';')
        return bad_syntax(error, "'%.64s' would be part of the value. Give a comment a line of its own",
                          text);
    if (memchr(text, ';', length))
        return bad_syntax(error, "'%.64s' holds a ';'. Separate a list with commas or spaces", text);
    if (text[length - 1] == '"' || text[length - 1] == '\'')
        return bad_syntax(error, "the quote at the end of %.*s is not opened", (int)MIN(length, 64), text);
    const int r = add_parts(text, length, words, error);
    return r < 0 ? r : (int)length;
}

int ini_split_words(const char *value, StringList *words, Error *error) {
    const size_t before = words->count;

    for (const char *text = value; *(text += strspn(text, SPACES ","));) {
        const int r =
            *text == '"' || *text == '\'' ? take_quoted(text, words, error) : take_plain(text, words, error);
        if (r < 0)
            return r;
        text += r;
    }
    /* No words would mean "everything". */
    if (words->count == before && strchr(value, ','))
        return bad_syntax(error, "'%.64s' holds only commas. To set nothing, leave the value empty", value);
    return 0;
}
