/* The first fault is kept and reading goes on with empty values. A member may be missing or null unless it is
 * required; it may never be of another type. */

#include "lib/report/read.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

#include "lib/report/members.h"
#include "lib/report/sort.h"
#include "lib/report/stacks.h"
#include "lib/util/file.h"

#define FILE_SIZE_MAX ((size_t)1 << 30)

typedef struct Reader {
    Report *report;
    Error *error;
    const json_object *culprit;
    int result;
} Reader;

PRINTF_LIKE(3, 4) static void fault(Reader *reader, const json_object *culprit, const char *format, ...) {
    if (reader->result < 0)
        return;

    char message[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof(message), format, arguments);
    va_end(arguments);
    reader->culprit = culprit;
    reader->result = error_set(reader->error, EINVAL, "bad-file", "%s", message);
}

static const char *type_phrase(json_type type) {
    static const char *const phrases[] = {
        [json_type_null] = "null",        [json_type_boolean] = "true or false",
        [json_type_double] = "a number",  [json_type_int] = "a number",
        [json_type_object] = "an object", [json_type_array] = "an array",
        [json_type_string] = "a string",
    };
    return phrases[type];
}

/* json_type_double stands for any finite number. */
static json_object *checked(Reader *reader, json_object *node, const char *name, json_type type) {
    const json_type found = json_object_get_type(node);
    if (!node)
        return NULL;

    if ((found == json_type_int ? json_type_double : found) != type)
        fault(reader, node, "\"%s\" must be %s, not %s", name, type_phrase(type), type_phrase(found));
    else if (found == json_type_double && !isfinite(json_object_get_double(node)))
        fault(reader, node, "\"%s\" is not a finite number", name);
    else
        return node;
    return NULL;
}

static json_object *member(Reader *reader, const json_object *object, const char *key, json_type type) {
    return checked(reader, json_member(object, key), key, type);
}

static void require(Reader *reader, const json_object *object, const char *key) {
    if (object && !json_member(object, key))
        fault(reader, object, "\"%s\" is missing", key);
}

static json_object *item(Reader *reader, const json_object *array, size_t index, const char *name,
                         json_type type) {
    json_object *node = json_object_array_get_idx(array, index);
    if (!node || json_object_get_type(node) != type) {
        fault(reader, node ? node : array, "each item of \"%s\" must be %s", name, type_phrase(type));
        return NULL;
    }
    return node;
}

static double number(Reader *reader, const json_object *object, const char *key) {
    const json_object *node = member(reader, object, key, json_type_double);
    return node ? json_object_get_double(node) : NAN;
}

static double count(Reader *reader, const json_object *object, const char *key) {
    const double value = number(reader, object, key);
    if (value < 0)
        fault(reader, json_member(object, key), "\"%s\" cannot be negative", key);
    return value > 0 ? value : 0;
}

static const char *text(Reader *reader, const json_object *object, const char *key) {
    return report_keep(reader->report, json_object_get_string(member(reader, object, key, json_type_string)));
}

static bool has_member(const json_object *object, const char *key) {
    return json_object_object_get_ex(object, key, NULL);
}

static TextList read_texts(Reader *reader, const json_object *object, const char *key) {
    const json_object *array = member(reader, object, key, json_type_array);
    TextList list = {.items = report_allocate(reader->report, json_length(array), sizeof(char *))};

    for (; list.items && list.count < json_length(array); list.count++)
        list.items[list.count] = report_keep(
            reader->report, json_object_get_string(item(reader, array, list.count, key, json_type_string)));
    return list;
}

static RunList read_runs(Reader *reader, const json_object *object, const char *key) {
    const json_object *array = member(reader, object, key, json_type_array);
    RunList runs = {.items = report_allocate(reader->report, json_length(array), sizeof(double))};

    for (; runs.items && runs.count < json_length(array); runs.count++) {
        const json_object *node =
            checked(reader, json_object_array_get_idx(array, runs.count), key, json_type_double);
        runs.items[runs.count] = node ? json_object_get_double(node) : NAN;
    }
    return runs;
}

static void read_members(Reader *reader, const json_object *object, const Member *each, void *ret) {
    for (; each->name; each++) {
        if (each->flags & MEMBER_REQUIRED)
            require(reader, object, each->name);
        if (each->type == MEMBER_TEXT)
            *MEMBER_AT(const char *, ret, each) = text(reader, object, each->name);
        else if (each->type == MEMBER_FLAG)
            *MEMBER_AT(bool, ret, each) =
                json_object_get_boolean(member(reader, object, each->name, json_type_boolean));
        else if (each->type == MEMBER_RUNS)
            *MEMBER_AT(RunList, ret, each) = read_runs(reader, object, each->name);
        else
            *MEMBER_AT(double, ret, each) =
                (each->type == MEMBER_COUNT ? count : number)(reader, object, each->name);
    }
}

/* Returns the member, if there is one. */
static const json_object *read_object(Reader *reader, const json_object *parent, const char *key,
                                      const Member *members, void *ret) {
    const json_object *object = member(reader, parent, key, json_type_object);
    read_members(reader, object, members, ret);
    return object;
}

static void read_value(Reader *reader, const json_object *values, const char *event, ReportValue *value) {
    const json_object *object = read_object(reader, values, event, value_members, value);
    const json_object *buckets = member(reader, object, "histogram", json_type_array);

    value->present = object != NULL;
    if (object && !has_member(object, "total"))
        fault(reader, object, "\"total\" is missing");
    if (value->run_means.count != value->run_totals.count)
        fault(reader, object, "\"run_means\" and \"run_totals\" differ in length");
    if (buckets)
        value->buckets = report_allocate(reader->report, json_length(buckets), sizeof(ReportBucket));
    for (; value->buckets && value->n_buckets < json_length(buckets); value->n_buckets++)
        read_members(reader, item(reader, buckets, value->n_buckets, "histogram", json_type_object),
                     bucket_members, &value->buckets[value->n_buckets]);
}

static void read_errnos(Reader *reader, const json_object *errnos, ReportRow *row) {
    row->has_errnos = true;
    row->errnos =
        report_allocate(reader->report, (size_t)json_object_object_length(errnos), sizeof(ReportErrno));
    json_object_object_foreach(errnos, name, calls) {
        if (row->errnos && checked(reader, calls, name, json_type_double))
            row->errnos[row->n_errnos++] =
                (ReportErrno){report_keep(reader->report, name), json_object_get_double(calls)};
    }
    row_sort_errnos(row);
}

static void read_ratios(Reader *reader, const json_object *ratios, ReportRow *row) {
    json_object_object_foreach(ratios, name, value) {
        const int index = report_ratio(reader->report, name);
        if (index >= 0 && value)
            row->ratios[index] = number(reader, ratios, name);
    }
}

static void read_account(Reader *reader, const json_object *parent, ReportAccount *account) {
    const json_object *object = read_object(reader, parent, "account", account_members, account);
    const json_object *parts = member(reader, object, "parts", json_type_object);

    account->present = object != NULL;
    for (AccountPart part = 0; part < ACCOUNT_PARTS; part++)
        account->parts[part] = number(reader, parts, account_part_name(part));
}

static void read_stacks(Reader *reader, const json_object *root) {
    ReportStacks *stacks = &reader->report->stacks;
    const json_object *object = read_object(reader, root, "stacks", stacks_members, stacks);
    const json_object *items = member(reader, object, "items", json_type_array);

    stacks->present = object != NULL;
    stacks->items = report_allocate(reader->report, json_length(items), sizeof(ReportStack));
    for (; reader->result == 0 && stacks->items && stacks->count < json_length(items); stacks->count++) {
        const json_object *each = item(reader, items, stacks->count, "items", json_type_object);
        ReportStack *stack = &stacks->items[stacks->count];
        read_members(reader, each, stack_members, stack);
        stack->frames = read_texts(reader, each, "frames");
        if (stack->frames.count > REPORT_FRAMES_MAX)
            fault(reader, each, "a stack may have %d frames", REPORT_FRAMES_MAX);
    }
    if (reader->result == 0 && !reader->report->out_of_memory)
        stacks_normalize(reader->report);
}

static void read_history(Reader *reader, const json_object *root) {
    ReportHistory *history = &reader->report->history;
    const json_object *object = read_object(reader, root, "history", history_members, history);
    const json_object *gaps = member(reader, object, "gaps", json_type_array);
    const json_object *changes = member(reader, object, "changes", json_type_array);

    history->present = object != NULL;
    history->gaps = report_allocate(reader->report, json_length(gaps), sizeof(ReportGap));
    for (; history->gaps && history->n_gaps < json_length(gaps); history->n_gaps++)
        read_members(reader, item(reader, gaps, history->n_gaps, "gaps", json_type_object), gap_members,
                     &history->gaps[history->n_gaps]);
    history->changes = report_allocate(reader->report, json_length(changes), sizeof(ReportChange));
    for (; history->changes && history->n_changes < json_length(changes); history->n_changes++)
        read_members(reader, item(reader, changes, history->n_changes, "changes", json_type_object),
                     change_members, &history->changes[history->n_changes]);
    read_object(reader, root, "versus", versus_members, &reader->report->versus);
}

static void read_row(Reader *reader, const json_object *object, ReportRow *row) {
    Report *report = reader->report;
    if (!report_init_row(report, row))
        return;

    for (Key key = 0; key < KEY_COUNT; key++) {
        const char *name = key_table[key].member;
        row->has_keys |= has_member(object, name) ? KEY_BIT(key) : 0;
        if (key_is_number(key))
            row->keys[key].number = number(reader, object, name);
        else
            row->keys[key].text = text(reader, object, name);
    }
    row->abi = text(reader, object, "abi");
    row->region = text(reader, object, "region");
    row->has_bytes = has_member(object, "bytes");
    read_members(reader, object, row_members, row);
    if (!report_counts_calls(report))
        row_forget_counts(row);

    const json_object *ratios = member(reader, object, "ratios", json_type_object);
    const json_object *errnos = member(reader, object, "errnos", json_type_object);
    const json_object *values = member(reader, object, "values", json_type_object);
    require(reader, object, "values");
    if (json_member(object, "account") && (row->account = report_allocate(report, 1, sizeof(ReportAccount))))
        read_account(reader, object, row->account);
    if (json_member(object, "versus") && (row->versus = report_allocate(report, 1, sizeof(RowVersus))))
        read_object(reader, object, "versus", row_versus_members, row->versus);
    if (ratios)
        read_ratios(reader, ratios, row);
    if (errnos)
        read_errnos(reader, errnos, row);
    for (size_t i = 0; i < report->n_events; i++)
        read_value(reader, values, report->events[i].name, &row->values[i]);
}

/* Each row must have the member `required`. */
static RowList read_rows(Reader *reader, const json_object *root, const char *key, const char *required) {
    const json_object *array = member(reader, root, key, json_type_array);
    RowList list = {report_allocate(reader->report, json_length(array), sizeof(ReportRow)), 0, array != NULL};

    for (; reader->result == 0 && list.items && list.count < json_length(array); list.count++) {
        const json_object *object = item(reader, array, list.count, key, json_type_object);
        require(reader, object, required);
        read_row(reader, object, &list.items[list.count]);
    }
    return list;
}

static void read_event(Reader *reader, const json_object *root, const json_object *object) {
    Report *report = reader->report;
    ReportEvent event = {0};

    read_members(reader, object, event_members, &event);
    if (!event.name || !event.status)
        return;
    if (report_find_event(report, event.name) >= 0)
        fault(reader, object, "the event \"%s\" is listed twice", event.name);

    read_object(reader, object, "attr", attr_members, &event.attr);
    read_object(reader, member(reader, root, "scope_net", json_type_object), event.name, net_members,
                &event.net);
    event.is_time = event.unit && strcmp(event.unit, "ns") == 0;
    event.counted = strcmp(event.status, "counting") == 0 || strcmp(event.status, "partial") == 0;
    /* Some saved reports repeat the CPU time there. */
    event.scope_total =
        strcmp(event.name, "wall-time") == 0
            ? NAN
            : number(reader, member(reader, root, "scope_totals", json_type_object), event.name);
    report->events[report->n_events++] = event;
}

static void read_shared_members(Reader *reader, const json_object *root) {
    Report *report = reader->report;
    const json_object *events = member(reader, root, "events", json_type_array);
    const json_object *lost = read_object(reader, root, "lost", lost_members, &report->lost);
    const json_object *causes = member(reader, lost, "causes", json_type_array);

    if (events && (json_length(events) == 0 || json_length(events) > REPORT_EVENTS_MAX))
        fault(reader, events, "\"events\" must have 1 to %d items", REPORT_EVENTS_MAX);
    for (size_t i = 0; reader->result == 0 && i < json_length(events); i++)
        read_event(reader, root, item(reader, events, i, "events", json_type_object));
    for (size_t i = 0; i < MIN(json_length(causes), REPORT_LOSSES_MAX); i++)
        read_members(reader, item(reader, causes, i, "causes", json_type_object), loss_members,
                     &report->lost.causes[report->lost.n_causes++]);
    report->warnings = read_texts(reader, root, "warnings");
}

static void read_keys(Reader *reader, const json_object *root) {
    const json_object *array = member(reader, root, "by", json_type_array);

    require(reader, root, "by");
    for (size_t i = 0; i < json_length(array); i++) {
        json_object *key = item(reader, array, i, "by", json_type_string);
        if (key && key_list_parse(json_object_get_string(key), &reader->report->by, NULL) < 0)
            fault(reader, key, "\"by\" has the unknown key \"%s\"", json_object_get_string(key));
    }
}

static void read_format(Reader *reader, const json_object *root) {
    const double format = number(reader, root, "format");

    if (isnan(format))
        fault(reader, root,
              "it is not a report: it has no \"format\". Save one with 'pmusys stat -j -o FILE'.");
    else if (format > REPORT_FORMAT)
        fault(reader, json_member(root, "format"),
              "it has the newer format %g, and this pmusys reads format %d. Use a newer pmusys.", format,
              REPORT_FORMAT);
    else if (format != REPORT_FORMAT)
        fault(reader, json_member(root, "format"), "there is no format %g", format);
}

static void read_report(Reader *reader, const json_object *root) {
    Report *report = reader->report;

    /* First, since a newer format may have changed all the rest. */
    read_format(reader, root);
    read_members(reader, root, head_members, report);
    read_members(reader, root, tail_members, report);
    read_object(reader, root, "host", host_members, &report->host);
    read_object(reader, root, "window", window_members, report);
    read_object(reader, root, "scope", scope_members, report);
    read_keys(reader, root);
    require(reader, root, "events");
    read_shared_members(reader, root);
    report->notes = read_texts(reader, root, "notes");

    require(reader, root, "rows");
    report->rows = read_rows(reader, root, "rows", report_counts_calls(report) ? "calls" : "values");
    report->regions = read_rows(reader, root, "regions", "region");
    report->thread_totals = read_rows(reader, root, "thread_totals", "values");
    read_row(reader, member(reader, root, "totals", json_type_object), &report->totals);
    read_account(reader, root, &report->account);
    read_stacks(reader, root);
    read_history(reader, root);
    report->has_totals = json_member(root, "totals");
    report->has_scope_totals = json_member(root, "scope_totals");
    report->has_scope_net = json_member(root, "scope_net");
}

static int read_with(void (*read)(Reader *, const json_object *), const json_object *root, Reader *reader,
                     Report **ret) {
    CLEANUP(report_freep) Report *report = report_new();

    reader->report = report;
    if (report)
        read(reader, root);
    if (!report || report->out_of_memory)
        return error_no_memory(reader->error);
    if (reader->result == 0)
        *ret = TAKE_PTR(report);
    return reader->result;
}

int report_from_members(const json_object *object, Report **ret, Error *error) {
    return read_with(read_shared_members, object, &(Reader){.error = error}, ret);
}

int report_parse(const char *text, size_t length, const char *name, Report **ret, Error *error) {
    static const char bom[] = "\xef\xbb\xbf";
    CLEANUP(json_object_putp) json_object *root = NULL;
    Reader reader = {.error = error};

    /* JSON starts with an ASCII character, so in UTF-16 there is a zero among the first four bytes. */
    if (length >= 4 && strnlen(text, 4) < 4 && (text[0] || text[1]))
        return error_set(error, EINVAL, "bad-file",
                         "%s:1: it is in UTF-16. Convert it with 'iconv -f UTF-16 -t UTF-8'.", name);
    if (length >= strlen(bom) && memcmp(text, bom, strlen(bom)) == 0) {
        text += strlen(bom);
        length -= strlen(bom);
    }
    int r = json_parse_object(text, length, name, &root, error);
    if (r < 0)
        return r;

    r = read_with(read_report, root, &reader, ret);
    if (r < 0)
        error_prefix(error, "%s:%zu: ", name,
                     reader.culprit ? json_line_of(text, length, root, reader.culprit) : 1);
    return r;
}

int report_load(const char *path, Report **ret, Error *error) {
    AUTO_FREE char *text = NULL;
    size_t length = 0;
    const bool piped = strcmp(path, "-") == 0;
    const char *name = piped ? "standard input" : path;

    const int r = piped ? file_read_fd(STDIN_FILENO, FILE_SIZE_MAX, &text, &length)
                        : file_read(path, FILE_SIZE_MAX, &text, &length);
    if (r == -EFBIG)
        return error_set(error, EFBIG, "bad-file",
                         "%s: it is larger than 1 GiB. Save fewer rows with --limit.", name);
    if (r < 0)
        return error_set(error, -r, "bad-file", "cannot read %s: %s", name, strerror(-r));
    return report_parse(text, length, name, ret, error);
}
