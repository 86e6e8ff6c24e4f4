#pragma once

#include <stddef.h>

/* A file that tools/embed.py has built into the program. Its data ends in a NUL, which `size` leaves out. */
typedef struct Asset {
    const char *name; /* NULL ends a table */
    const char *content_type;
    size_t size;
    const char *data;
} Asset;
