#pragma once

#include "lib/util/buffer.h"
#include "lib/util/error.h"
#include "lib/util/list.h"

/* The syntax of systemd's files: sections, assignments, comments and continued lines. */

/* To start, set `next` and `end` around the text, which needs no NUL. */
typedef struct IniReader {
    const char *next;
    const char *end;
    unsigned lines_read;
    unsigned line; /* where the last entry starts, or the line that was refused */
    Buffer physical;
    Buffer logical;
} IniReader;

/* Either `section` is set, or `key` and `value` are. They hold until the next call. */
typedef struct IniEntry {
    char *section;
    char *key;
    char *value;
} IniEntry;

/* Returns 1 with an entry, and 0 at the end. */
int ini_read(IniReader *reader, IniEntry *ret, Error *error);
void ini_reader_done(IniReader *reader);

/* Splits "Key = Value" in place. */
int ini_split_assignment(char *text, IniEntry *ret, Error *error);
/* Adds the words of a value. Commas and spaces separate them; between quotes only commas do. */
int ini_split_words(const char *value, StringList *words, Error *error);
