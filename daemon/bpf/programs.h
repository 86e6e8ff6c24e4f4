#pragma once

/* The BPF programs that are loaded on this machine, as regions see them. */

#include <stdint.h>

#include "lib/util/error.h"
#include "lib/util/json-writer.h"

#define PROGRAM_NAME_SIZE 256

typedef struct Program {
    uint32_t id;
    uint32_t type;
    char name[PROGRAM_NAME_SIZE]; /* in full, if it has BTF */
    const char *obstacle;         /* why it cannot be measured, or NULL */
} Program;

/* By name, id or pinned path. Returns a descriptor, or fails with "bad-region". */
int program_open(const char *text, Program *ret, Error *error);
int program_describe(int fd, Program *ret);
/* {"programs": […]}, of those that have the word in their name or type, unless that is NULL. */
int programs_write(const char *word, JsonWriter *writer, Error *error);
