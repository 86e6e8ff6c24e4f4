#pragma once

#include "client/link/inspect.h"

/* One kind of thing that `pmusys list` shows. Its entries are a JSON array, which -j writes as it is. */
typedef struct Listing {
    const char *name;
    /* `word` is NULL for all. */
    int (*find)(const Options *options, const char *word, json_object **ret, Error *error);
    /* `searched`: the entries are those that matched a word. */
    int (*print)(const json_object *entries, bool searched, Output *output, Error *error);
} Listing;

extern const Listing listing_classes;
extern const Listing listing_events;
extern const Listing listing_programs;
extern const Listing listing_syscalls;
