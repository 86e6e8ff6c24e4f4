#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "lib/util/error.h"

/* The values that a request can name, in its query or its body, and where each goes in a struct. */
typedef enum FieldType {
    FIELD_FLAG,    /* bool */
    FIELD_NUMBER,  /* uint32_t, from `min` to `max` */
    FIELD_MEASURE, /* uint32_t */
    FIELD_TEXT,    /* char *, owned */
    /* These may be given more than once, and add up. */
    FIELD_JOINED, /* char *, owned: the values with commas between */
    FIELD_TEXTS,  /* StringList: an item a value, commas and all */
    FIELD_KEYS,   /* KeyList */
    FIELD_PIDS,   /* IdList */
    FIELD_CPUS,   /* IdList */
} FieldType;

typedef struct Field {
    const char *name; /* NULL ends a table */
    FieldType type;
    size_t offset;
    uint32_t min;
    uint32_t max;
} Field;

/* Fails with "unknown-parameter" and the nearest match. `noun` is what the message calls a field. */
int field_find(const Field *table, const char *noun, const char *name, const Field **ret, Error *error);
bool field_is_list(const Field *field);
/* Parses one value into its place in `object`. */
int field_store(const Field *field, const char *text, void *object, Error *error);
