/* A list of events: where each ends, `auto`, and the names that they go by. */

#include <string.h>
#include <strings.h>

#include "lib/events/parser.h"
#include "lib/util/times.h"

static const struct {
    const char *name;
    unsigned place;
} auto_events[] = {{"cycles", 1}, {"instructions", 3}, {"cache-references", 4}, {"cache-misses", 2}};

static int append_parsed(Parser *parser, EventList *list) {
    const char *name = parser->name ? parser->name : parser->typed;
    const char *place = parser->name ? parser->name : parser->pieces;
    if (time_find(name) != TIME_COUNT)
        return parser_fail(parser, place, "every profile has a '%s' of its own; choose another name", name);

    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->items[i].name, name) == 0) {
            list->items[i].auto_place = MIN(list->items[i].auto_place, parser->event.auto_place);
            return event_same_encoding(&list->items[i], &parser->event)
                       ? 0
                       : parser_fail(parser, place, "another event is already named '%s'", name);
        }

    Event *items = reallocarray(list->items, list->count + 1, sizeof(*items));
    if (!items)
        return error_no_memory(parser->error);
    list->items = items;

    items[list->count] = parser->event;
    items[list->count].name = strdup(name);
    if (!items[list->count].name)
        return error_no_memory(parser->error);
    list->count++;
    return 0;
}

static int parse_known(Parser *parser, const char *text) {
    parser_begin(parser, text, strlen(text));
    return parse_event(parser);
}

static int append_known(Parser *parser, const char *text, unsigned auto_place, EventList *list) {
    const int r = parse_known(parser, text);
    parser->event.auto_place = auto_place;
    return r < 0 ? r : append_parsed(parser, list);
}

static int append_auto(Parser *parser, EventList *list) {
    int r = parser_load_pmus(parser);
    for (size_t i = 0; i < ARRAY_SIZE(auto_events) && r >= 0; i++)
        r = append_known(parser, auto_events[i].name, auto_events[i].place, list);
    if (r < 0 || parser->pmus.n_core > 0)
        return r;

    r = parse_known(parser, "msr/tsc,name=tsc/");
    if (r == 0)
        r = append_parsed(parser, list);
    else if (r == -EINVAL) /* there is none */
        r = 0;
    return r < 0 ? r : append_known(parser, "page-faults", 0, list);
}

/* Between slashes, commas and spaces belong to the event. */
static size_t event_length(const char *text) {
    bool in_terms = false;
    size_t length = 0;
    for (; text[length] && (in_terms || !strchr(LIST_SEPARATORS, text[length])); length++)
        in_terms ^= text[length] == '/';
    return length;
}

/* Only what passes is ever quoted in a message, or becomes a name. */
static int check_characters(const char *text, size_t length, Error *error) {
    for (size_t i = 0; i < length; i++) {
        const unsigned char byte = (unsigned char)text[i];
        if (i == EVENT_TEXT_MAX)
            return error_set(error, EINVAL, "bad-event",
                             "bad event '%.40s...' at position %zu: it is longer than %d characters", text,
                             i + 1, EVENT_TEXT_MAX);
        if (byte < ' ' || byte > '~')
            return error_set(error, EINVAL, "bad-event",
                             "bad event '%.*s\\x%02x' at position %zu: only printable ASCII is allowed",
                             (int)i, text, byte, i + 1);
    }
    return 0;
}

static int append_typed(Parser *parser, const char *text, size_t length, EventList *list) {
    int r = check_characters(text, length, parser->error);
    if (r < 0)
        return r;

    parser_begin(parser, text, length);
    if (time_find(parser->typed) != TIME_COUNT)
        return 0;
    if (strcasecmp(parser->typed, "auto") == 0)
        return append_auto(parser, list);

    r = parse_event(parser);
    return r < 0 ? r : append_parsed(parser, list);
}

int event_list_parse(const char *text, EventList *ret, Error *error) {
    CLEANUP(parser_done) Parser parser = {.error = error};
    CLEANUP(event_list_done) EventList list = {0};

    text += strspn(text, LIST_SEPARATORS);
    if (!*text)
        return error_set(error, EINVAL, "bad-event", "no event is given; 'auto' is the usual set");

    for (size_t n_typed = 0; *text; n_typed++) {
        if (n_typed == EVENT_LIST_MAX)
            return error_set(error, E2BIG, "limit", "more than %d events in one list", EVENT_LIST_MAX);

        const size_t length = event_length(text);
        const int r = append_typed(&parser, text, length, &list);
        if (r < 0)
            return r;
        text += length + strspn(text + length, LIST_SEPARATORS);
    }

    *ret = list;
    list = (EventList){0};
    return 0;
}
