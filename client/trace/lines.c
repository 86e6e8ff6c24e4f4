#include "client/trace/lines.h"

#include <string.h>
#include <time.h>

#include "client/output/csv.h"
#include "client/trace/call-text.h"
#include "client/view/cells.h"
#include "lib/util/text.h"

/* A narrower terminal leaves the call no room beside events that were not asked for. */
#define WIDE_COLUMNS 140U
#define ID_WIDTH 7U
#define VALUE_WIDTH 7U
#define COMM_WIDTH 15U
#define NARROW_COMM_WIDTH 8U
#define SECONDS_A_DAY 86400L

typedef struct CsvField {
    const char *title;
    size_t offset;
    bool is_number;
    bool of_calls;
    bool of_timeslices;
} CsvField;

#define AT(member) offsetof(Record, member)

static const CsvField csv_fields[] = {
    {"time", AT(time), false, true, true},
    {"tid", AT(tid), true, true, true},
    {"pid", AT(pid), true, true, true},
    {"comm", AT(comm), false, true, true},
    {"cpu", AT(cpu), true, true, true},
    {"syscall", AT(syscall), false, true, false},
    {"abi", AT(abi), false, true, false},
    {"arg0", AT(arguments[0]), true, true, false},
    {"arg1", AT(arguments[1]), true, true, false},
    {"arg2", AT(arguments[2]), true, true, false},
    {"arg3", AT(arguments[3]), true, true, false},
    {"arg4", AT(arguments[4]), true, true, false},
    {"arg5", AT(arguments[5]), true, true, false},
    {"path", AT(path), false, true, false},
    {"return", AT(returned), true, true, false},
    {"result", AT(result), false, true, false},
    {"switches", AT(switches), true, true, false},
    {"ended", AT(ended), false, false, true},
    {"weight", AT(weight), true, true, true},
};

void trace_lines_done(TraceLines *lines) {
    string_list_done(&lines->events);
}

/* A NULL record gives the header. */
static void add_csv(const TraceLines *lines, const Record *record, Buffer *text) {
    const char *separator = lines->output->separator;

    for (size_t i = 0; i < ARRAY_SIZE(csv_fields); i++) {
        const CsvField *field = &csv_fields[i];
        if (!(lines->timeslices ? field->of_timeslices : field->of_calls))
            continue;
        const char *cell =
            record ? *(const char *const *)((const char *)record + field->offset) : field->title;
        buffer_add(text, i > 0 ? separator : "");
        csv_add_field(text, cell ? cell : "", field->is_number, separator);
    }
    for (size_t i = 0; i < lines->n_columns; i++) {
        const size_t event = lines->columns[i].event;
        const char *cell = record ? record->values[event] : lines->events.items[event];
        buffer_add(text, separator);
        csv_add_field(text, cell ? cell : NOT_COUNTED, record != NULL, separator);
    }
    if (!lines->timeslices) {
        buffer_add(text, separator);
        csv_add_field(text, !record ? "file" : record->file ? record->file : "", false, separator);
    }
    buffer_add(text, "\n");
}

static void add_spaces(Buffer *text, size_t count) {
    char *room = buffer_reserve(text, count);
    if (room) {
        memset(room, ' ', count);
        buffer_advance(text, count);
    }
}

static void add_right(Buffer *text, const char *cell, size_t width) {
    cell = cell ? cell : "-";
    add_spaces(text, 1 + width - MIN(strlen(cell), width));
    text_add_inert(text, cell);
}

static void add_comm(const TraceLines *lines, const char *comm, Buffer *text) {
    const size_t width = lines->wide || lines->timeslices ? COMM_WIDTH : NARROW_COMM_WIDTH;

    buffer_add(text, " ");
    const size_t start = text->length;
    text_add_inert(text, comm ? comm : "-");
    if (!text->failed)
        add_spaces(text, width - MIN(text_columns(text->data + start), width));
}

/* The local time of day, from "2026-12-25T10:00:00.123456Z". */
static void add_time(const TraceLines *lines, const char *time, Buffer *text) {
    char clock[] = "00:00:00.000000";
    long seconds = 0;

    if (time && strlen(time) >= strlen("2026-12-25T") + strlen(clock))
        memcpy(clock, time + strlen("2026-12-25T"), strlen(clock));
    for (size_t i = 0; i < 3; i++)
        seconds = seconds * 60 + (clock[3 * i] - '0') * 10L + (clock[3 * i + 1] - '0');
    seconds = (seconds + lines->utc_offset + SECONDS_A_DAY) % SECONDS_A_DAY;
    for (size_t i = 3; i-- > 0; seconds /= 60) {
        clock[3 * i] = (char)('0' + seconds % 60 / 10);
        clock[3 * i + 1] = (char)('0' + seconds % 10);
    }
    text_add_inert(text, clock);
}

static double number_of(const char *text) {
    char *end;
    const long long whole = strtoll(text, &end, 10);
    return *end ? strtod(text, NULL) : (double)whole;
}

void trace_lines_add(const TraceLines *lines, const Record *record, Buffer *text) {
    if (lines->output->format == OUTPUT_CSV) {
        add_csv(lines, record, text);
        return;
    }

    add_time(lines, record->time, text);
    add_right(text, record->tid, ID_WIDTH);
    add_comm(lines, record->comm, text);
    if (lines->timeslices)
        add_right(text, record->cpu, strlen("CPU"));
    for (size_t i = 0; i < lines->n_columns; i++) {
        const char *value = record->values[lines->columns[i].event];
        add_right(text, value ? format_amount(number_of(value), lines->columns[i].is_time).text : NOT_COUNTED,
                  lines->columns[i].width);
    }
    buffer_add(text, "  ");
    if (lines->timeslices)
        text_add_inert(text, record->ended ? record->ended : "-");
    else
        call_add_text(text, record);
    buffer_add(text, "\n");
}

static void add_header(const TraceLines *lines, Buffer *text) {
    buffer_printf(text, "%s%-15s", lines->output->color ? "\033[1m" : "", "TIME");
    add_right(text, "TID", ID_WIDTH);
    add_comm(lines, "COMMAND", text);
    buffer_add(text, lines->timeslices ? " CPU" : "");
    for (size_t i = 0; i < lines->n_columns; i++)
        add_right(text, event_title(lines->events.items[lines->columns[i].event], "").text,
                  lines->columns[i].width);
    buffer_printf(text, "  %s%s\n", lines->timeslices ? "ENDED" : "CALL",
                  lines->output->color ? "\033[0m" : "");
}

static bool is_shown(const TraceLines *lines, const ReportEvent *event, const Options *options) {
    const char *name = event->name;

    if (lines->output->format == OUTPUT_CSV)
        return true;
    if (strcmp(event->status, "not-supported") == 0)
        return false;
    if (time_is_off_cpu(name) && lines->timeslices)
        return false;
    for (size_t i = 0; i < options->over.count; i++)
        if (text_after_prefix(options->over.items[i], name))
            return true;
    if (strcmp(name, "cpu-time") == 0 || strcmp(name, "cycles") == 0)
        return true;
    if (time_is_wait(name))
        return event_is_named(event, options);
    return (lines->wide && !event_repeats_cpu_time(event)) ||
           (options->events.count > 0 && !time_is_off_cpu(name));
}

int trace_lines_begin(TraceLines *lines, const Report *events, const Options *options, const Output *output,
                      Buffer *text, Error *error) {
    const time_t now = time(NULL);
    struct tm local = {0};

    tzset();
    localtime_r(&now, &local);
    *lines = (TraceLines){
        .output = output,
        .timeslices = option_given(options, OPTION_QUANTA),
        .wide = output_width(output) >= WIDE_COLUMNS,
        .utc_offset = local.tm_gmtoff,
    };

    for (size_t i = 0; i < events->n_events; i++) {
        const ReportEvent *event = &events->events[i];
        if (string_list_add(&lines->events, event->name) < 0)
            return error_no_memory(error);
        if (!is_shown(lines, event, options))
            continue;

        lines->columns[lines->n_columns].event = i;
        lines->columns[lines->n_columns].width = MAX(strlen(event_title(event->name, "").text), VALUE_WIDTH);
        lines->columns[lines->n_columns++].is_time = event->is_time;
    }

    if (output->format == OUTPUT_CSV)
        add_csv(lines, NULL, text);
    else if (output->format == OUTPUT_TEXT)
        add_header(lines, text);
    return 0;
}
