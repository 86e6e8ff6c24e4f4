/* What stands between an event's slashes. */

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "lib/events/parser.h"
#include "lib/util/text.h"

#define LETTERS_AND_DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
#define KEY_CHARACTERS LETTERS_AND_DIGITS ".-"
#define NAME_CHARACTERS KEY_CHARACTERS ":="

static int check_word(Parser *parser, const char *word, const char *allowed, const char *what) {
    const size_t length = strspn(word, LETTERS_AND_DIGITS) > 0 ? strspn(word, allowed) : 0;
    if (word[length])
        return parser_fail(parser, word + length, "unexpected '%c' in %s", word[length], what);
    return length > 0 ? 0 : parser_fail(parser, word, "%s is missing", what);
}

static int take_name(Parser *parser, const char *key, char *value) {
    if (parser->name)
        return parser_fail(parser, key, "'name' is given twice");
    if (!value)
        return parser_fail(parser, key, "'name' needs a value, as in name=misses");

    const size_t length = strlen(value);
    if (length >= 2 && value[0] == '\'' && value[length - 1] == '\'') {
        value[length - 1] = '\0';
        value++;
    }
    parser->name = value;
    return check_word(parser, value, NAME_CHARACTERS, "the name");
}

static int add_term(Parser *parser, char *text, TermList *terms) {
    char *value = text;
    const char *key = text_trim(strsep(&value, "="));
    value = value ? text_trim(value) : NULL;

    const int r = check_word(parser, key, KEY_CHARACTERS, "a term");
    if (r < 0)
        return r;
    if (strcmp(key, "name") == 0)
        return take_name(parser, key, value);
    /* Vendors' lists give one with each event. It matters only to sampling. */
    if (strcmp(key, "period") == 0)
        return 0;

    for (size_t i = 0; i < terms->count; i++)
        if (strcmp(terms->items[i].key, key) == 0)
            return parser_fail(parser, key, "'%s' is given twice", key);
    if (terms->count == TERMS_MAX)
        return parser_fail(parser, key, "more than %d terms", TERMS_MAX);
    terms->items[terms->count++] = (Term){key, value};
    return 0;
}

int terms_split(Parser *parser, char *text, TermList *ret) {
    TermList terms = {0};
    for (char *rest = *text ? text : NULL; rest;) {
        const int r = add_term(parser, strsep(&rest, ","), &terms);
        if (r < 0)
            return r;
    }
    *ret = terms;
    return 0;
}

bool terms_read_number(const char *text, uint64_t *ret) {
    const bool hex = text[0] == '0' && tolower((unsigned char)text[1]) == 'x';
    const char *digits = hex ? text + 2 : text;
    if (!*digits || digits[strspn(digits, hex ? "0123456789abcdefABCDEF" : "0123456789")])
        return false;

    errno = 0;
    *ret = strtoull(digits, NULL, hex ? 16 : 10);
    return errno == 0;
}

int terms_value(Parser *parser, const Term *term, uint64_t max, uint64_t *ret) {
    uint64_t number = 1;
    if (!term->value && max > 1)
        return parser_fail(parser, term->key, "'%s' needs a value", term->key);
    if (term->value && !terms_read_number(term->value, &number))
        return parser_fail(parser, term->value, "'%s' takes a number of up to 64 bits, such as 36 or 0x24",
                           term->key);
    if (number > max)
        return parser_fail(parser, term->value, "too large for '%s', whose maximum is %#" PRIx64, term->key,
                           max);
    *ret = number;
    return 0;
}

bool terms_contain(const TermList *terms, const char *key) {
    for (size_t i = 0; i < terms->count; i++)
        if (strcmp(terms->items[i].key, key) == 0)
            return true;
    return false;
}

bool terms_is_key(const char *text) {
    return strspn(text, LETTERS_AND_DIGITS) > 0 && !text[strspn(text, KEY_CHARACTERS)];
}
