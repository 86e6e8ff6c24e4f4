/* A report as JSON, a piece at a time. */

#include <inttypes.h>
#include <math.h>

#include "daemon/bpf/sites.h"
#include "daemon/profile/sheet.h"
#include "lib/syscalls/errno-name.h"
#include "lib/syscalls/syscall-ops.h"

#define REPORT_FORMAT 1
#define PIECE_BYTES 32768
#define OTHER "(other)"

static const char *const fdtype_names[FDTYPE_COUNT] = {
    [FDTYPE_BAD] = "bad",         [FDTYPE_FILE] = "file",       [FDTYPE_DIRECTORY] = "directory",
    [FDTYPE_PIPE] = "pipe",       [FDTYPE_CHARDEV] = "chardev", [FDTYPE_BLOCKDEV] = "blockdev",
    [FDTYPE_TCP] = "tcp",         [FDTYPE_UDP] = "udp",         [FDTYPE_UNIX] = "unix",
    [FDTYPE_NETLINK] = "netlink", [FDTYPE_SOCKET] = "socket",   [FDTYPE_PROC] = "proc",
    [FDTYPE_SYSFS] = "sysfs",     [FDTYPE_ANON] = "anon",
};

const char *result_name(unsigned result, ErrnoLabel *storage) {
    return result == 0 ? "ok" : result == RESULT_INTERRUPTED ? "interrupted" : errno_label(result, storage);
}

void call_write(const __u64 spares[SPARE_SLOTS], unsigned slot, JsonWriter *writer) {
    SyscallLabel label;
    jw_string(writer, "syscall", slot_name(spares, slot, &label));
    jw_string(writer, "abi", abi_name(slot_call(spares, slot).abi));
}

void id_write(const char *key, uint32_t id, JsonWriter *writer) {
    jw_whole(writer, key, id != 0 ? id : NAN);
}

static void write_op(const Report *report, const RowKey *key, JsonWriter *writer) {
    SyscallLabel label;
    char number[16];

    const char *name = syscall_op_name(slot_name(report->spares, key->slot, &label), key->op);
    snprintf(number, sizeof(number), "0x%" PRIx32, key->op);
    jw_string(writer, "op",
              key->kind & ROW_OTHER       ? OTHER
              : !(key->kind & ROW_HAS_OP) ? NULL
              : name                      ? name
                                          : number);
}

static void write_keys(const Report *report, KeyMask keys, const Line *line, JsonWriter *writer) {
    const RowKey *key = &line->row->key;
    const bool is_other = key->kind & ROW_OTHER;
    const KeyMask numbered = KEY_BIT(KEY_THREAD) | KEY_BIT(KEY_PROCESS);
    ErrnoLabel result;

    if (keys & KEY_BIT(KEY_THREAD))
        id_write("tid", line->tid, writer);
    if (keys & numbered)
        id_write("pid", line->pid, writer);
    if (keys & (numbered | KEY_BIT(KEY_COMM)))
        jw_string(writer, "comm", is_other ? OTHER : line->comm);
    if (keys & KEY_BIT(KEY_CGROUP))
        jw_string(writer, "cgroup", is_other ? OTHER : line->cgroup);
    if (keys & KEY_BIT(KEY_CPU))
        jw_whole(writer, "cpu", is_other ? NAN : key->cpu);
    if (keys & KEY_BIT(KEY_RESULT))
        jw_string(writer, "result", is_other ? OTHER : result_name(key->result, &result));
    if (keys & KEY_BIT(KEY_OP))
        write_op(report, key, writer);
    if (keys & KEY_BIT(KEY_FDTYPE))
        jw_string(writer, "fdtype", is_other ? OTHER : fdtype_names[key->fdtype % FDTYPE_COUNT]);
    if (key->kind & ROW_EXITED)
        jw_bool(writer, "exited", true);
    if (is_other)
        jw_bool(writer, "other", true);
}

static int compare_errnos(const void *a, const void *b) {
    return ORDER(((const ErrnoCount *)b)->calls, ((const ErrnoCount *)a)->calls);
}

static void write_errnos(const Line *line, JsonWriter *writer) {
    ErrnoLabel label;

    if (!line->has_errnos) {
        jw_null(writer, "errnos");
        return;
    }
    if (line->n_errnos > 0)
        qsort(line->errnos, line->n_errnos, sizeof(ErrnoCount), compare_errnos);
    jw_object_begin(writer, "errnos");
    for (const ErrnoCount *one = line->errnos; one && one < line->errnos + line->n_errnos; one++)
        if (round(one->calls) > 0)
            jw_whole(writer, one->number != 0 ? errno_label(one->number, &label) : OTHER, one->calls);
    jw_object_end(writer);
}

static void write_counts(const Line *line, JsonWriter *writer) {
    const Row *row = line->row;
    /* What is known only from measured calls is not 0 for want of any. */
    const double known = row->measured > 0 || row_finished(row) <= 0 ? 1 : NAN;

    jw_whole(writer, "calls", MAX(row->count.calls, 0));
    jw_whole(writer, "errors", MAX(row->count.errors, 0));
    jw_whole(writer, "denied", row->count.denied);
    jw_whole(writer, "interrupted", MAX(row->count.interrupted, 0));
    write_errnos(line, writer);
    jw_whole(writer, "measured", row->measured);
    jw_whole(writer, "in_flight", MAX(row->count.in_flight, 0));
    jw_whole(writer, "lost", row->count.lost);
    jw_whole(writer, "switches", MAX(row->sum.switches, 0) * known);
    if (line->has_bytes)
        jw_whole(writer, "bytes", MAX(row->sum.bytes, 0) * known);
    jw_bool(writer, "estimated", line->estimated);
}

static void write_histogram(const double *weights, JsonWriter *writer) {
    jw_array_begin(writer, "histogram");
    for (unsigned i = 0; i < HISTOGRAM_BUCKETS; i++)
        if (round(weights[i]) > 0) {
            jw_object_begin(writer, NULL);
            jw_whole(writer, "low", bucket_low(i));
            jw_whole(writer, "high", i + 1 < HISTOGRAM_BUCKETS ? bucket_low(i + 1) : 0x1p63);
            jw_whole(writer, "calls", weights[i]);
            jw_object_end(writer);
        }
    jw_array_end(writer);
}

static void write_value(const Report *report, const Sheet *sheet, const Line *line, size_t index,
                        JsonWriter *writer) {
    static const Extra none = {.sampling_error = NAN, .p50 = NAN, .p99 = NAN, .max = NAN};
    const ReportEvent *event = &report->events[index];
    const Value value = sheet == &report->threads ? report_quanta_value(report, line, index)
                                                  : report_value(report, line, index);

    if (!value.present) {
        jw_null(writer, event->name);
        return;
    }
    jw_object_begin(writer, event->name);
    jw_whole(writer, "total", value.total);
    if (sheet != &report->threads) {
        const Extra *extra = line->extras ? &line->extras[report->columns[index]] : &none;
        const double doubt = isnan(event->bias) ? 0 : event->bias_cold - event->bias;
        jw_double(writer, "mean", value.mean);
        jw_whole(writer, "raw_total", value.raw_total);
        jw_bool(writer, "near_bias", sheet != &report->regions && value.mean < doubt);
        jw_double(writer, "sampling_error", extra->sampling_error);
        jw_double(writer, "coverage", value.coverage);
        jw_whole(writer, "p50", extra->p50);
        jw_whole(writer, "p99", extra->p99);
        jw_whole(writer, "max", extra->max);
        if (line->has_bytes && (sheet->keys & KEY_BIT(KEY_SYSCALL)))
            jw_double(writer, "per_byte",
                      line->row->sum.bytes >= 1 ? value.total / line->row->sum.bytes : NAN);
        if (extra->histogram)
            write_histogram(extra->histogram, writer);
    }
    jw_object_end(writer);
}

static void write_ratios(const Report *report, const Line *line, JsonWriter *writer) {
    static const char *const always[] = {"ipc", "cache-miss-rate"};
    bool written[ARRAY_SIZE(always)] = {0};

    jw_object_begin(writer, "ratios");
    for (const Ratio *ratio = report->ratios.items; ratio < report->ratios.items + report->ratios.count;
         ratio++) {
        jw_double(writer, ratio->name, row_ratio(line->row, ratio->numerator, ratio->denominator));
        for (size_t i = 0; i < ARRAY_SIZE(always); i++)
            written[i] |= strcmp(ratio->name, always[i]) == 0;
    }
    for (size_t i = 0; i < ARRAY_SIZE(always); i++)
        if (!written[i])
            jw_null(writer, always[i]);
    jw_object_end(writer);
}

static void write_region(const Report *report, const Line *line, JsonWriter *writer) {
    const RowKey *key = &line->row->key;
    const unsigned number = key->slot - SLOT_REGION;

    jw_string(writer, "region", report->region_names[number]);
    if (key->op != 0)
        call_write(report->spares, key->op - 1, writer);
}

static void write_line(const Report *report, const Sheet *sheet, const Line *line, const char *key,
                       JsonWriter *writer) {
    jw_object_begin(writer, key);
    if (sheet == &report->regions)
        write_region(report, line, writer);
    else if (sheet->keys & KEY_BIT(KEY_SYSCALL))
        call_write(report->spares, line->row->key.slot, writer);
    write_keys(report, sheet->keys, line, writer);
    if (sheet != &report->threads)
        write_counts(line, writer);
    else
        jw_bool(writer, "estimated", line->estimated);

    jw_object_begin(writer, "values");
    for (size_t event = 0; event < report->n_events; event++)
        write_value(report, sheet, line, event, writer);
    jw_object_end(writer);
    if (sheet != &report->threads)
        write_ratios(report, line, writer);
    jw_object_end(writer);
}

static void write_head(const Report *report, JsonWriter *writer) {
    IsoTime start;

    jw_object_begin(writer, NULL);
    jw_uint(writer, "format", REPORT_FORMAT);
    jw_string(writer, "profile", report->profile);
    jw_string(writer, "instance", report->instance);
    host_write(&report->host, writer);
    jw_object_begin(writer, "window");
    jw_string(writer, "start", iso_time(report->start_ns, &start));
    jw_double(writer, "seconds", report->seconds);
    jw_object_end(writer);
    jw_object_begin(writer, "scope");
    jw_string(writer, "description", report->scope);
    if (report->syscalls)
        jw_string(writer, "syscalls", report->syscalls);
    jw_object_end(writer);
    jw_string(writer, "measure", report->measure);

    jw_array_begin(writer, "by");
    for (size_t i = 0; i < report->by.count; i++)
        jw_string(writer, NULL, key_name(report->by.items[i]));
    jw_array_end(writer);
    jw_array_begin(writer, "events");
    for (size_t i = 0; i < report->n_events; i++)
        event_write(&report->in_window[i], writer);
    jw_array_end(writer);
}

static void write_net(const Report *report, JsonWriter *writer) {
    jw_object_begin(writer, "scope_net");
    for (size_t event = 0; event < report->n_events; event++) {
        if (isnan(report->net[event].total)) {
            jw_null(writer, report->events[event].name);
            continue;
        }
        jw_object_begin(writer, report->events[event].name);
        jw_whole(writer, "total", report->net[event].total);
        jw_whole(writer, "error", report->net[event].error);
        jw_object_end(writer);
    }
    jw_object_end(writer);
}

static void write_tail(const Report *report, JsonWriter *writer) {
    jw_uint(writer, "rows_omitted", report->rows_omitted);
    write_line(report, &report->totals, report->totals.lines, "totals", writer);
    jw_object_begin(writer, "scope_totals");
    for (size_t event = 0; event < report->n_events; event++)
        jw_whole(writer, report->events[event].name,
                 report_quanta_value(report, report->whole.lines, event).total);
    jw_object_end(writer);
    jw_bool(writer, "scope_totals_estimated", report->whole.lines->estimated);
    write_net(report, writer);
    lost_write(&report->lost, writer);
    write_strings(writer, "warnings", &report->warnings);
    write_strings(writer, "notes", &report->notes);
    jw_object_end(writer);
    buffer_add(writer->buffer, "\n");
}

bool report_write_next(Report *report, Buffer *buffer) {
    const struct {
        const char *key;
        const Sheet *sheet;
    } parts[] = {
        {"rows", &report->rows},
        {"regions", report->has_regions ? &report->regions : NULL},
        {"thread_totals", report->has_threads ? &report->threads : NULL},
    };
    const size_t enough = buffer->length + PIECE_BYTES;
    JsonWriter *writer = &report->writer;

    const bool is_first = !writer->buffer;
    writer->buffer = buffer;
    if (is_first)
        write_head(report, writer);

    for (; report->part < ARRAY_SIZE(parts); report->part++, report->line = 0) {
        const Sheet *sheet = parts[report->part].sheet;
        if (!sheet)
            continue;
        if (report->line == 0)
            jw_array_begin(writer, parts[report->part].key);
        while (report->line < sheet->count) {
            write_line(report, sheet, &sheet->lines[report->line++], NULL, writer);
            if (buffer->length >= enough)
                return true;
        }
        jw_array_end(writer);
    }
    write_tail(report, writer);
    return false;
}
