#pragma once

#include "client/options.h"
#include "lib/util/json-reader.h"

typedef enum OutputFormat {
    OUTPUT_TEXT,
    OUTPUT_JSON,
    OUTPUT_CSV,
    OUTPUT_MARKDOWN,
} OutputFormat;

/* Where a command's results go, and in which form: -j, -x, --markdown and -o. */
typedef struct Output {
    FILE *file;
    const char *name;
    OutputFormat format;
    const char *separator;
    bool is_stderr;
    bool terminal;
    bool color;      /* a terminal, without NO_COLOR */
    bool has_header; /* a CSV header row was written, and later tables continue it */
} Output;

/* `default_fd` is used without -o. A command that is run does not inherit the file. */
int output_open(Output *output, const Options *options, int default_fd, Error *error);
/* Reports any write that has failed so far, as on a full disk. */
/* Writes a tree as one line, with text and numbers as the daemon writes them, and flushes. */
int output_json(Output *output, json_object *node, Error *error);
int output_flush(Output *output, Error *error);
void output_done(Output *output);

/* The terminal's columns, else $COLUMNS, else SIZE_MAX. */
size_t output_width(const Output *output);
/* A line of text, made inert and wrapped at its spaces. In Markdown it is a line of code. */
PRINTF_LIKE(2, 3) void output_line(Output *output, const char *format, ...);
/* An empty line, and what the table that follows is about. */
PRINTF_LIKE(2, 3) void output_caption(Output *output, const char *format, ...);
/* What separates the items of a heading: a middle dot where the locale has one. */
const char *output_dot(void);
bool locale_is_utf8(void);

/* "pmusys: ..." on standard error, made inert but for its line breaks. */
PRINTF_LIKE(1, 2) void notice(const char *format, ...);
