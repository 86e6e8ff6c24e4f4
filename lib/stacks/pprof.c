/* A gzipped profile.proto, as pprof reads it. Each function has one location, with the same number and no
 * address. */

#define ZLIB_CONST
#include <math.h>
#include <string.h>
#include <zlib.h>

#include "lib/report/stacks.h"
#include "lib/stacks/export.h"
#include "lib/stacks/tree.h"
#include "lib/util/text.h"

/* clang-format off */
enum {
    PROFILE_SAMPLE_TYPE = 1, PROFILE_SAMPLE = 2, PROFILE_LOCATION = 4, PROFILE_FUNCTION = 5, PROFILE_STRING = 6, PROFILE_DURATION = 10,
    TYPE_NAME = 1, TYPE_UNIT = 2,
    SAMPLE_LOCATION = 1, SAMPLE_VALUE = 2,
    LOCATION_ID = 1, LOCATION_LINE = 4,
    LINE_FUNCTION = 1,
    FUNCTION_ID = 1, FUNCTION_NAME = 2,
};
/* clang-format on */

/* The table of strings starts with these. The functions' names follow. */
enum {
    STRING_EMPTY,
    STRING_SAMPLES,
    STRING_COUNT,
    STRING_EVENT,
    STRING_UNIT,
    FIXED_STRINGS,
};

#define WIRE_BYTES 2
#define GZIP_WINDOW_BITS (15 + 16)

static void add_varint(Buffer *buffer, uint64_t value) {
    do {
        const char byte = (char)((value & 0x7f) | (value > 0x7f ? 0x80 : 0));
        buffer_add_bytes(buffer, &byte, 1);
    } while ((value >>= 7) > 0);
}

static void add_number(Buffer *buffer, unsigned field, uint64_t value) {
    add_varint(buffer, field << 3);
    add_varint(buffer, value);
}

/* Empties the message. */
static void add_message(Buffer *buffer, unsigned field, Buffer *message) {
    add_varint(buffer, field << 3 | WIRE_BYTES);
    add_varint(buffer, message->length);
    buffer_add_bytes(buffer, buffer_text(message), message->length);
    buffer->failed |= message->failed;
    buffer_clear(message);
}

static uint64_t whole(double value) {
    return value > 0 ? (uint64_t)round(fmin(value, 0x1p62)) : 0;
}

static void add_profile(Buffer *profile, const Report *report, const StackNode *functions) {
    const ReportStacks *stacks = &report->stacks;
    const char *const fixed[FIXED_STRINGS] = {"", "samples", "count", stacks->event,
                                              strcmp(stacks->unit, "ns") == 0 ? "nanoseconds" : "count"};
    CLEANUP(buffer_done) Buffer message = {0};
    CLEANUP(buffer_done) Buffer line = {0};

    for (size_t i = 0; i < FIXED_STRINGS + functions->n_children; i++) {
        text_add_inert(&message, i < FIXED_STRINGS ? fixed[i] : functions->children[i - FIXED_STRINGS].name);
        add_message(profile, PROFILE_STRING, &message);
    }
    for (unsigned name = STRING_SAMPLES; name <= STRING_EVENT; name += 2) {
        add_number(&message, TYPE_NAME, name);
        add_number(&message, TYPE_UNIT, name + 1);
        add_message(profile, PROFILE_SAMPLE_TYPE, &message);
    }
    for (size_t id = 1; id <= functions->n_children; id++) {
        add_number(&message, FUNCTION_ID, id);
        add_number(&message, FUNCTION_NAME, FIXED_STRINGS + id - 1);
        add_message(profile, PROFILE_FUNCTION, &message);
        add_number(&line, LINE_FUNCTION, id);
        add_number(&message, LOCATION_ID, id);
        add_message(&message, LOCATION_LINE, &line);
        add_message(profile, PROFILE_LOCATION, &message);
    }
    for (const ReportStack *stack = stacks->items; stack < stacks->items + stacks->count; stack++) {
        for (size_t depth = stack->frames.count + 2; depth-- > 0;)
            if (stack_step(stack, depth))
                add_number(
                    &message, SAMPLE_LOCATION,
                    (uint64_t)(stack_node_child(functions, stack_step(stack, depth)) - functions->children) +
                        1);
        add_number(&message, SAMPLE_VALUE, whole(stack->samples));
        add_number(&message, SAMPLE_VALUE, whole(stack->weight));
        add_message(profile, PROFILE_SAMPLE, &message);
    }
    add_number(profile, PROFILE_DURATION, whole(report->seconds * 1e9));
}

static bool add_gzipped(Buffer *buffer, const Buffer *plain) {
    z_stream stream = {.next_in = (const Bytef *)plain->data, .avail_in = (uInt)plain->length};
    if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, MAX_MEM_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        return false;

    stream.avail_out = (uInt)deflateBound(&stream, plain->length);
    stream.next_out = (Bytef *)buffer_reserve(buffer, stream.avail_out);
    const bool done = stream.next_out && deflate(&stream, Z_FINISH) == Z_STREAM_END;
    if (done)
        buffer_advance(buffer, stream.total_out);
    deflateEnd(&stream);
    return done;
}

void stacks_write_pprof(const Report *report, Buffer *buffer) {
    CLEANUP(stack_tree_done) StackNode top = {0};
    CLEANUP(stack_tree_done) StackNode functions = {0};
    CLEANUP(buffer_done) Buffer profile = {0};

    profile.failed = stack_tree_build(&report->stacks, &top) < 0 || stack_tree_flatten(&top, &functions) < 0;
    if (!profile.failed)
        add_profile(&profile, report, &functions);
    buffer->failed |= profile.failed || !add_gzipped(buffer, &profile);
}
