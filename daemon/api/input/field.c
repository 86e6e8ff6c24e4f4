#include "daemon/api/input/field.h"

#include <string.h>

#include "lib/report/keys.h"
#include "lib/util/buffer.h"
#include "lib/util/nearest.h"
#include "lib/util/parse.h"

int field_find(const Field *table, const char *noun, const char *name, const Field **ret, Error *error) {
    for (const Field *field = table; field->name; field++)
        if (strcmp(field->name, name) == 0) {
            *ret = field;
            return 0;
        }

    CLEANUP(buffer_done) Buffer all = {0};
    Nearest nearest = nearest_start(name);
    for (const Field *field = table; field->name; field++) {
        nearest_offer(&nearest, field->name);
        buffer_printf(&all, "%s%s", field == table ? "" : ", ", field->name);
    }
    return error_set(error, EINVAL, "unknown-parameter", "unknown %s '%.64s'%s; this route takes %s", noun,
                     name, nearest_hint(&nearest), buffer_text(&all));
}

bool field_is_list(const Field *field) {
    return field->type >= FIELD_JOINED;
}

static int append_text(char **place, const char *text, Error *error) {
    char *joined;

    if (asprintf(&joined, "%s%s%s", *place ? *place : "", *place ? "," : "", text) < 0)
        return error_no_memory(error);
    free(*place);
    *place = joined;
    return 0;
}

static int store_number(const Field *field, const char *text, uint32_t *place, Error *error) {
    uint64_t number;

    const int r = parse_uint(text, field->min, field->max, &number, error);
    if (r >= 0)
        *place = (uint32_t)number;
    return r;
}

static int store(const Field *field, const char *text, void *place, Error *error) {
    switch (field->type) {
    case FIELD_FLAG:
        return parse_bool(text, place, error);
    case FIELD_NUMBER:
        return store_number(field, text, place, error);
    case FIELD_MEASURE:
        return parse_measure(text, place, error);
    case FIELD_TEXT:
    case FIELD_JOINED:
        return append_text(place, text, error);
    case FIELD_TEXTS:
        return string_list_add(place, text) < 0 ? error_no_memory(error) : 0;
    case FIELD_KEYS:
        return key_list_parse(text, place, error);
    case FIELD_PIDS:
        return parse_pids(text, place, error);
    case FIELD_CPUS:
        return parse_cpus(text, place, error);
    }
    return -EINVAL;
}

int field_store(const Field *field, const char *text, void *object, Error *error) {
    const int r = store(field, text, (char *)object + field->offset, error);

    if (r < 0)
        error_prefix(error, "%s: ", field->name);
    return r;
}
