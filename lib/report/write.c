#include "lib/report/write.h"

#include <math.h>

#include "lib/report/members.h"

#define PIECE_BYTES 32768

static void write_number(JsonWriter *writer, const char *key, double value) {
    (value == round(value) ? jw_whole : jw_double)(writer, key, value);
}

static void write_runs(JsonWriter *writer, const char *key, const RunList *runs) {
    jw_array_begin(writer, key);
    for (size_t i = 0; i < runs->count; i++)
        write_number(writer, NULL, runs->items[i]);
    jw_array_end(writer);
}

/* Leaves out the members that have any of the flags `skipped`. */
static void write_members(JsonWriter *writer, const void *object, const Member *member, unsigned skipped) {
    for (; member->name; member++) {
        const bool always = !(member->flags & MEMBER_OPTIONAL);
        if (member->flags & skipped)
            continue;
        if (member->type == MEMBER_TEXT) {
            if (always || *MEMBER_AT(const char *const, object, member))
                jw_string(writer, member->name, *MEMBER_AT(const char *const, object, member));
        } else if (member->type == MEMBER_FLAG) {
            if (always || *MEMBER_AT(const bool, object, member))
                jw_bool(writer, member->name, *MEMBER_AT(const bool, object, member));
        } else if (member->type == MEMBER_RUNS) {
            if (always || MEMBER_AT(const RunList, object, member)->count > 0)
                write_runs(writer, member->name, MEMBER_AT(const RunList, object, member));
        } else if (always || !isnan(*MEMBER_AT(const double, object, member)))
            (member->type == MEMBER_REAL ? jw_double : write_number)(
                writer, member->name, *MEMBER_AT(const double, object, member));
    }
}

static void write_object(JsonWriter *writer, const char *key, const void *object, const Member *members) {
    jw_object_begin(writer, key);
    write_members(writer, object, members, 0);
    jw_object_end(writer);
}

void report_write_host(const ReportHost *host, JsonWriter *writer) {
    write_object(writer, "host", host, host_members);
}

void report_write_attr(const ReportAttr *attr, JsonWriter *writer) {
    write_object(writer, "attr", attr, attr_members);
}

void report_write_events(const Report *report, JsonWriter *writer) {
    jw_array_begin(writer, "events");
    for (const ReportEvent *event = report->events; event < report->events + report->n_events; event++) {
        jw_object_begin(writer, NULL);
        write_members(writer, event, event_members, 0);
        if (event->attr.config)
            report_write_attr(&event->attr, writer);
        jw_object_end(writer);
    }
    jw_array_end(writer);
}

void report_write_lost(const ReportLost *lost, JsonWriter *writer) {
    jw_object_begin(writer, "lost");
    write_members(writer, lost, lost_members, 0);
    if (lost->n_causes > 0) {
        jw_array_begin(writer, "causes");
        for (size_t i = 0; i < lost->n_causes; i++)
            write_object(writer, NULL, &lost->causes[i], loss_members);
        jw_array_end(writer);
    }
    jw_object_end(writer);
}

void report_write_texts(const char *key, const TextList *list, JsonWriter *writer) {
    jw_array_begin(writer, key);
    for (size_t i = 0; i < list->count; i++)
        jw_string(writer, NULL, list->items[i]);
    jw_array_end(writer);
}

void report_write_by(const Report *report, JsonWriter *writer) {
    jw_array_begin(writer, "by");
    for (size_t i = 0; i < report->by.count; i++)
        jw_string(writer, NULL, key_name(report->by.items[i]));
    jw_array_end(writer);
}

void report_write_subject(const Report *report, JsonWriter *writer) {
    write_object(writer, "scope", report, scope_members);
    report_write_by(report, writer);
    report_write_events(report, writer);
}

void report_write_history(const ReportHistory *history, JsonWriter *writer) {
    jw_object_begin(writer, "history");
    write_members(writer, history, history_members, 0);
    jw_array_begin(writer, "gaps");
    for (size_t i = 0; i < history->n_gaps; i++)
        write_object(writer, NULL, &history->gaps[i], gap_members);
    jw_array_end(writer);
    jw_array_begin(writer, "changes");
    for (size_t i = 0; i < history->n_changes; i++)
        write_object(writer, NULL, &history->changes[i], change_members);
    jw_array_end(writer);
    jw_object_end(writer);
}

void report_write_keys(const ReportRow *row, JsonWriter *writer) {
    if (row->region)
        jw_string(writer, "region", row->region);
    FOR_EACH_KEY(key, row->has_keys) {
        if (key_is_number(key))
            jw_whole(writer, key_table[key].member, row->keys[key].number);
        else
            jw_string(writer, key_table[key].member, row->keys[key].text);
        if (key == KEY_SYSCALL && row->abi)
            jw_string(writer, "abi", row->abi);
    }
}

static void write_value(JsonWriter *writer, const char *key, const ReportValue *value, unsigned skipped) {
    if (!value->present) {
        jw_null(writer, key);
        return;
    }
    jw_object_begin(writer, key);
    write_members(writer, value, value_members, skipped);
    if (value->buckets) {
        jw_array_begin(writer, "histogram");
        for (size_t i = 0; i < value->n_buckets; i++)
            write_object(writer, NULL, &value->buckets[i], bucket_members);
        jw_array_end(writer);
    }
    jw_object_end(writer);
}

static void write_errnos_and_ratios(JsonWriter *writer, const Report *report, const ReportRow *row) {
    if (row->has_errnos) {
        jw_object_begin(writer, "errnos");
        for (size_t i = 0; i < row->n_errnos; i++)
            write_number(writer, row->errnos[i].name, row->errnos[i].calls);
        jw_object_end(writer);
    } else
        jw_null(writer, "errnos");
    jw_object_begin(writer, "ratios");
    for (size_t i = 0; i < report->n_ratios; i++)
        jw_double(writer, report->ratio_names[i], row->ratios[i]);
    jw_object_end(writer);
}

static void write_account(JsonWriter *writer, const ReportAccount *account, bool of_call) {
    jw_object_begin(writer, "account");
    write_members(writer, account, account_members, 0);
    jw_object_begin(writer, "parts");
    for (AccountPart part = 0; part < ACCOUNT_PARTS; part++)
        if (!of_call || account_part_is_of_calls(part))
            write_number(writer, account_part_name(part), account->parts[part]);
    jw_object_end(writer);
    jw_object_end(writer);
}

void report_write_stacks(const char *key, const ReportStacks *stacks, JsonWriter *writer) {
    jw_object_begin(writer, key);
    write_members(writer, stacks, stacks_members, 0);
    jw_array_begin(writer, "items");
    for (const ReportStack *stack = stacks->items; stack < stacks->items + stacks->count; stack++) {
        jw_object_begin(writer, NULL);
        write_members(writer, stack, stack_members, 0);
        report_write_texts("frames", &stack->frames, writer);
        jw_object_end(writer);
    }
    jw_array_end(writer);
    jw_object_end(writer);
}

static void write_row(JsonWriter *writer, const char *key, const Report *report, const ReportRow *row,
                      bool has_calls) {
    const unsigned skipped = (has_calls ? 0 : MEMBER_OF_CALLS) | (row->has_bytes ? 0 : MEMBER_OF_BYTES);

    jw_object_begin(writer, key);
    report_write_keys(row, writer);
    write_members(writer, row, row_members, skipped);
    jw_object_begin(writer, "values");
    /* Cost per byte means nothing over several syscalls. */
    for (size_t i = 0; i < report->n_events; i++)
        write_value(writer, report->events[i].name, &row->values[i],
                    skipped | (row_syscall(row) ? 0 : MEMBER_OF_BYTES));
    jw_object_end(writer);
    if (has_calls)
        write_errnos_and_ratios(writer, report, row);
    if (row->account)
        write_account(writer, row->account, true);
    if (row->versus)
        write_object(writer, "versus", row->versus, row_versus_members);
    jw_object_end(writer);
}

static void write_head(JsonWriter *writer, const Report *report) {
    jw_object_begin(writer, NULL);
    jw_uint(writer, "format", REPORT_FORMAT);
    write_members(writer, report, head_members, 0);
    report_write_host(&report->host, writer);
    write_object(writer, "window", report, window_members);
    if (report->history.present)
        report_write_history(&report->history, writer);
    if (report->versus.kind)
        write_object(writer, "versus", &report->versus, versus_members);
    report_write_subject(report, writer);
}

static void write_tail(JsonWriter *writer, const Report *report) {
    const ReportEvent *const end = report->events + report->n_events;

    write_members(writer, report, tail_members, 0);
    write_row(writer, "totals", report, &report->totals, true);
    jw_object_begin(writer, "scope_totals");
    for (const ReportEvent *event = report->events; event < end; event++)
        write_number(writer, event->name, event->scope_total);
    jw_object_end(writer);
    if (report->has_scope_net) {
        jw_object_begin(writer, "scope_net");
        for (const ReportEvent *event = report->events; event < end; event++)
            if (isnan(event->net.total))
                jw_null(writer, event->name);
            else
                write_object(writer, event->name, &event->net, net_members);
        jw_object_end(writer);
    }
    if (report->account.present)
        write_account(writer, &report->account, false);
    if (report->stacks.present)
        report_write_stacks("stacks", &report->stacks, writer);
    report_write_lost(&report->lost, writer);
    report_write_texts("warnings", &report->warnings, writer);
    report_write_texts("notes", &report->notes, writer);
    jw_object_end(writer);
    buffer_add(writer->buffer, "\n");
}

bool report_write_next(ReportCursor *cursor, Buffer *buffer) {
    static const char *const keys[] = {"rows", "regions", "thread_totals"};
    const Report *report = cursor->report;
    const RowList *const lists[] = {&report->rows, &report->regions, &report->thread_totals};
    const size_t enough = buffer->length + PIECE_BYTES;
    JsonWriter *writer = &cursor->writer;

    const bool is_first = !writer->buffer;
    writer->buffer = buffer;
    if (is_first)
        write_head(writer, report);

    for (; cursor->list < ARRAY_SIZE(lists); cursor->list++, cursor->row = 0) {
        const RowList *list = lists[cursor->list];
        if (!list->present)
            continue;
        if (cursor->row == 0)
            jw_array_begin(writer, keys[cursor->list]);
        while (cursor->row < list->count) {
            write_row(writer, NULL, report, &list->items[cursor->row++], list != &report->thread_totals);
            if (buffer->length >= enough)
                return true;
        }
        jw_array_end(writer);
    }
    write_tail(writer, report);
    return false;
}
