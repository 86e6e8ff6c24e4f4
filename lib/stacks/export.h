#pragma once

/* A report's stacks in the formats of other tools. */

#include "lib/report/report.h"

typedef struct StackFormat {
    const char *name;
    const char *content_type;
    void (*write)(const Report *report, Buffer *buffer);
} StackFormat;

/* "json", "folded", "svg" or "pprof"; else NULL. */
const StackFormat *stack_format_find(const char *name);

void stacks_write_folded(const Report *report, Buffer *buffer);
void stacks_write_flame_graph(const Report *report, Buffer *buffer);
void stacks_write_pprof(const Report *report, Buffer *buffer);
