#include "lib/stacks/export.h"

#include <string.h>

#include "lib/report/stacks.h"
#include "lib/report/write.h"
#include "lib/util/text.h"

/* The format has no quoting, and a waker chooses its own name. */
static void add_step(Buffer *buffer, const char *step) {
    CLEANUP(buffer_done) Buffer inert = {0};

    text_add_inert(&inert, step);
    for (const char *rest = buffer_text(&inert); *rest;) {
        const size_t length = strcspn(rest, ";");
        buffer_add_bytes(buffer, rest, length);
        buffer_add(buffer, rest[length] ? "\\x3b" : "");
        rest += length + (rest[length] != '\0');
    }
    buffer->failed |= inert.failed;
}

void stacks_write_folded(const Report *report, Buffer *buffer) {
    for (size_t i = 0; i < report->stacks.count; i++) {
        const ReportStack *stack = &report->stacks.items[i];
        for (size_t depth = 0; stack_step(stack, depth); depth++) {
            buffer_add(buffer, depth > 0 ? ";" : "");
            add_step(buffer, stack_step(stack, depth));
        }
        buffer_printf(buffer, " %.0f\n", stack->weight);
    }
}

static void write_json(const Report *report, Buffer *buffer) {
    report_write_stacks(NULL, &report->stacks, &(JsonWriter){.buffer = buffer});
    buffer_add(buffer, "\n");
}

const StackFormat *stack_format_find(const char *name) {
    static const StackFormat formats[] = {
        {"json", "application/json", write_json},
        {"folded", "text/plain; charset=utf-8", stacks_write_folded},
        {"svg", "image/svg+xml", stacks_write_flame_graph},
        {"pprof", "application/octet-stream", stacks_write_pprof},
    };

    for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
        if (strcmp(formats[i].name, name) == 0)
            return &formats[i];
    return NULL;
}
