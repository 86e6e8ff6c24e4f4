#include "lib/report/report.h"

#include <math.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include "lib/events/machine.h"
#include "lib/util/clock.h"

#define BLOCK_BYTES ((size_t)64 << 10)

typedef struct ReportBlock {
    struct ReportBlock *previous;
    size_t free;
    max_align_t bytes[];
} ReportBlock;

const char *account_part_name(AccountPart part) {
    static const char *const names[ACCOUNT_PARTS] = {"user", "syscalls", "entry", "faults", "softirq",
                                                     "irq",  "workers",  "probe", "other"};
    return names[part];
}

Report *report_new(void) {
    Report *report = malloc(sizeof(Report));
    if (report)
        *report = (Report){
            .runs = NAN, .delay = NAN, .per = NAN, .ratio_names = {"ipc", "cache-miss-rate"}, .n_ratios = 2};
    return report;
}

void report_free(Report *report) {
    while (report && report->blocks) {
        ReportBlock *block = report->blocks;
        report->blocks = block->previous;
        free(block);
    }
    free(report);
}

void *report_allocate(Report *report, size_t count, size_t size) {
    const size_t bytes = roundup(count * size, sizeof(double));

    if (!report->blocks || report->blocks->free < bytes) {
        ReportBlock *block = calloc(1, sizeof(ReportBlock) + MAX(bytes, BLOCK_BYTES));
        report->out_of_memory |= !block;
        if (!block)
            return NULL;
        *block = (ReportBlock){report->blocks, MAX(bytes, BLOCK_BYTES)};
        report->blocks = block;
    }
    report->blocks->free -= bytes;
    return (char *)report->blocks->bytes + report->blocks->free;
}

const char *report_keep(Report *report, const char *text) {
    char *copy = text ? report_allocate(report, strlen(text) + 1, 1) : NULL;
    return copy ? memcpy(copy, text, strlen(text) + 1) : NULL;
}

const char *report_keep_time(Report *report, int64_t ms) {
    IsoTime time;
    return report_keep(report, iso_time((uint64_t)ms * NS_PER_MS, &time));
}

void report_add_text(Report *report, TextList *list, const char *format, ...) {
    AUTO_FREE char *text = NULL;
    va_list arguments;

    va_start(arguments, format);
    if (vasprintf(&text, format, arguments) < 0)
        text = NULL;
    va_end(arguments);
    const char *kept = report_keep(report, text);
    const char **items = report_allocate(report, list->count + 1, sizeof(char *));
    report->out_of_memory |= !kept;
    if (!kept || !items)
        return;
    for (size_t i = 0; i < list->count; i++)
        items[i] = list->items[i];
    items[list->count] = kept;
    *list = (TextList){items, list->count + 1};
}

bool report_init_row(Report *report, ReportRow *row) {
    *row = (ReportRow){.switches = NAN, .bytes = NAN};
    for (Key key = 0; key < KEY_COUNT; key++)
        row->keys[key].number = NAN;
    for (size_t i = 0; i < REPORT_RATIOS_MAX; i++)
        row->ratios[i] = NAN;
    row->values = report_allocate(report, report->n_events, sizeof(ReportValue));
    for (size_t i = 0; row->values && i < report->n_events; i++)
        row->values[i] = (ReportValue){.total = NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, {0}, {0}};
    return row->values != NULL;
}

bool report_counts_calls(const Report *report) {
    return !report->measure || strcmp(report->measure, "none") != 0;
}

void row_forget_counts(ReportRow *row) {
    row->calls = row->errors = row->denied = row->interrupted = NAN;
    row->measured = row->in_flight = row->lost = row->switches = row->bytes = NAN;
    row->has_errnos = false;
    row->estimated = true;
}

const RowVersus *row_versus(const ReportRow *row) {
    static const RowVersus unknown = {NAN, NAN, NAN, NAN, NAN, NULL};
    return row->versus ? row->versus : &unknown;
}

void report_keep_events(Report *report, const bool kept[REPORT_EVENTS_MAX]) {
    const RowList lists[] = {
        report->rows, report->regions, report->thread_totals, {&report->totals, 1, true}};
    size_t count = 0;

    for (size_t event = 0; event < report->n_events; event++) {
        if (!kept[event])
            continue;
        for (size_t list = 0; count != event && list < ARRAY_SIZE(lists); list++)
            for (size_t i = 0; i < lists[list].count; i++)
                lists[list].items[i].values[count] = lists[list].items[i].values[event];
        report->events[count++] = report->events[event];
    }
    report->n_events = count;
}

int report_ratio(Report *report, const char *name) {
    for (size_t i = 0; i < report->n_ratios; i++)
        if (strcmp(report->ratio_names[i], name) == 0)
            return (int)i;
    if (report->n_ratios == REPORT_RATIOS_MAX ||
        !(report->ratio_names[report->n_ratios] = report_keep(report, name)))
        return -1;
    return (int)report->n_ratios++;
}

int report_find_event(const Report *report, const char *name) {
    for (size_t i = 0; i < report->n_events; i++)
        if (strcmp(report->events[i].name, name) == 0)
            return (int)i;
    return -1;
}

int report_cost_event(const Report *report) {
    const int cycles = report_find_event(report, "cycles");
    return cycles >= 0 && report->events[cycles].counted ? cycles : report_find_event(report, "cpu-time");
}

bool event_is_crowded_out(const ReportEvent *event) {
    return event->reason && strcmp(event->reason, REASON_CROWDED) == 0;
}

bool report_repeats_reason(const Report *report, const char *warning) {
    for (size_t i = 0; i < report->n_events; i++)
        if (report->events[i].reason && *report->events[i].reason &&
            strstr(warning, report->events[i].reason))
            return true;
    return false;
}

double report_lost_sum(const ReportLost *lost) {
    return lost->unpaired + lost->table_full + lost->probe_misses;
}

bool row_is_foreign(const Report *report, const ReportRow *row) {
    return row->abi && report->host.arch && !row->other && strcmp(row->abi, report->host.arch) != 0;
}

void row_label(const Report *report, const ReportRow *row, Buffer *buffer) {
    const KeyMask callers = keys_with(KEY_IS_CALLER);
    const char *texts[KEY_COUNT + 1] = {row->region, row_syscall(row)};
    const size_t start = buffer->length;
    size_t n_texts = 2;
    bool has_id = false;

    /* What the call did, down to its result, and then who made it. */
    for (Key key = KEY_COUNT - 1; key > KEY_SYSCALL; key--)
        if (!(callers & KEY_BIT(key)))
            texts[n_texts++] = row->keys[key].text;
    FOR_EACH_KEY(key, callers)
        texts[n_texts++] = row->keys[key].text;
    for (size_t i = 0; i < n_texts; i++)
        if (texts[i] && !(row->other && buffer->length > start))
            buffer_printf(buffer, "%s%s", buffer->length > start ? " " : "", texts[i]);

    for (Key key = 0; key < KEY_COUNT; key++) {
        const double number = row->keys[key].number;
        const bool is_id = key_table[key].traits & KEY_IS_TASK_ID;
        if (!isnan(number) && !is_id)
            buffer_printf(buffer, "%s%s %.0f", buffer->length > start ? " " : "", key_table[key].title,
                          number);
        else if (!isnan(number) && !has_id)
            buffer_printf(buffer, "[%.0f]", number);
        has_id |= is_id && !isnan(number);
    }
    if (row_is_foreign(report, row))
        buffer_printf(buffer, " (%s)", row->abi);
    if (buffer->length == start)
        buffer_add(buffer, row->other ? REPORT_OTHER : "-");
}
