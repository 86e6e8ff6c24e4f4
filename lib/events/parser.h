#pragma once

#include "lib/events/event.h"
#include "lib/events/pmu.h"
#include "lib/events/vendor.h"

/* The inside of event_list_parse(). One event is
 *
 *     NAME[:MODIFIERS]    NAME/name=X/[MODIFIERS]    PMU/TERM,…/[MODIFIERS]    attr/TERM,…/[MODIFIERS]
 *
 * It is cut up in place, so a pointer to a piece also tells where that piece stood. */

#define TERMS_MAX 32

typedef struct Parser {
    char typed[EVENT_TEXT_MAX + 1];
    char pieces[EVENT_TEXT_MAX + 1];
    Event event;      /* so far; without its name */
    size_t n_codes;   /* in `event` */
    const char *name; /* the value of name=, or NULL */
    PmuList pmus;     /* empty until parser_load_pmus() */
    Error *error;
} Parser;

typedef struct Term {
    const char *key;
    const char *value; /* NULL when there is no '=' */
} Term;

typedef struct TermList {
    Term items[TERMS_MAX];
    size_t count;
} TermList;

/* parser.c */
void parser_done(Parser *parser);
int parser_load_pmus(Parser *parser);
/* Makes `text`, of at most EVENT_TEXT_MAX characters, the event at hand. */
void parser_begin(Parser *parser, const char *text, size_t length);
void parser_add_code(Parser *parser, const EventCode *code);
/* Describes a "bad-event" at a place in `pieces`. */
PRINTF_LIKE(3, 4) void parser_blame(Parser *parser, const char *place, const char *format, ...);
#define parser_fail(parser, place, ...) (parser_blame(parser, place, __VA_ARGS__), -EINVAL)
/* For an event that is well formed, but that pmusys cannot charge to a thread. */
int parser_refuse(Parser *parser, const char *reason);
int parser_sysfs_failed(Parser *parser, int errnum);

/* terms.c */
/* Cuts "a=1,b" up, and takes out name=. */
int terms_split(Parser *parser, char *text, TermList *ret);
bool terms_is_key(const char *text);
bool terms_contain(const TermList *terms, const char *key);
/* Decimal, or hexadecimal after 0x. As in perf, a leading 0 does not mean octal. */
bool terms_read_number(const char *text, uint64_t *ret);
/* A term of one bit may go without a value, and is then 1. */
int terms_value(Parser *parser, const Term *term, uint64_t max, uint64_t *ret);

/* parse-*.c: these encode the event at hand. All but the first need the PMUs loaded. */
int parse_event(Parser *parser);
/* -ENOENT when no PMU goes by the name. */
int parse_pmu_event(Parser *parser, const char *pmu_name, const TermList *terms);
/* -ENOENT when no PMU has the alias. */
int parse_pmu_alias(Parser *parser, const char *alias);
int parse_vendor_code(Parser *parser, const VendorCode *code);
int parse_attr_event(Parser *parser, const TermList *terms);
