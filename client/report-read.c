/* The first fault is kept and reading goes on with empty values, so the code below reads as a list of
 * the members. A member may be missing or null unless it is required; it may never be of another type. */
#include "client/report-read.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

#define RUNS_MAX 1e6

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

static void *allocate(Reader *reader, size_t count, size_t size) {
    void *memory = count > 0 ? calloc(count, size) : NULL;
    if (count > 0 && !memory)
        reader->result = error_no_memory(reader->error);
    return memory;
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
    return json_object_get_string(member(reader, object, key, json_type_string));
}

static bool flag(Reader *reader, const json_object *object, const char *key) {
    return json_object_get_boolean(member(reader, object, key, json_type_boolean));
}

static TextList read_texts(Reader *reader, const char *key) {
    const json_object *array = member(reader, reader->report->json, key, json_type_array);
    TextList list = {.items = allocate(reader, json_length(array), sizeof(char *))};

    for (; list.items && list.count < json_length(array); list.count++)
        list.items[list.count] =
            json_object_get_string(item(reader, array, list.count, key, json_type_string));
    return list;
}

static double *read_runs(Reader *reader, const json_object *array, const char *name) {
    double *runs = allocate(reader, json_length(array), sizeof(*runs));

    for (size_t i = 0; runs && i < json_length(array); i++) {
        const json_object *node =
            checked(reader, json_object_array_get_idx(array, i), name, json_type_double);
        runs[i] = node ? json_object_get_double(node) : NAN;
    }
    return runs;
}

static void read_histogram(Reader *reader, const json_object *array, ReportValue *value) {
    value->buckets = allocate(reader, json_length(array), sizeof(*value->buckets));

    for (; value->buckets && value->n_buckets < json_length(array); value->n_buckets++) {
        const json_object *bucket = item(reader, array, value->n_buckets, "histogram", json_type_object);
        require(reader, bucket, "low");
        require(reader, bucket, "high");
        value->buckets[value->n_buckets] = (ReportBucket){
            .low = number(reader, bucket, "low"),
            .high = number(reader, bucket, "high"),
            .calls = count(reader, bucket, "calls"),
        };
    }
}

static void read_value(Reader *reader, const json_object *object, ReportValue *value) {
    value->total = number(reader, object, "total");
    value->mean = number(reader, object, "mean");
    value->raw_total = number(reader, object, "raw_total");
    value->sampling_error = number(reader, object, "sampling_error");
    value->coverage = number(reader, object, "coverage");
    value->p50 = number(reader, object, "p50");
    value->p99 = number(reader, object, "p99");
    value->max = number(reader, object, "max");
    value->per_byte = number(reader, object, "per_byte");
    value->near_bias = flag(reader, object, "near_bias");
    value->present = !isnan(value->total);
    if (object && !json_object_object_get_ex(object, "total", NULL))
        fault(reader, object, "\"total\" is missing");
    read_histogram(reader, member(reader, object, "histogram", json_type_array), value);

    const json_object *means = member(reader, object, "run_means", json_type_array);
    const json_object *totals = member(reader, object, "run_totals", json_type_array);
    if (json_length(means) != json_length(totals)) {
        fault(reader, object, "\"run_means\" and \"run_totals\" differ in length");
        return;
    }
    value->run_means = read_runs(reader, means, "run_means");
    value->run_totals = read_runs(reader, totals, "run_totals");
    value->n_runs = json_length(means);
}

static void read_row_keys(Reader *reader, const json_object *object, ReportRow *row) {
    row->syscall = text(reader, object, "syscall");
    row->abi = text(reader, object, "abi");
    row->region = text(reader, object, "region");
    row->comm = text(reader, object, "comm");
    row->cgroup = text(reader, object, "cgroup");
    row->result = text(reader, object, "result");
    row->op = text(reader, object, "op");
    row->fdtype = text(reader, object, "fdtype");
    row->tid = number(reader, object, "tid");
    row->pid = number(reader, object, "pid");
    row->cpu = number(reader, object, "cpu");
    row->exited = flag(reader, object, "exited");
    row->other = flag(reader, object, "other");
}

static void read_row(Reader *reader, json_object *object, ReportRow *row) {
    const Report *report = reader->report;

    row->json = object;
    read_row_keys(reader, object, row);
    row->estimated = flag(reader, object, "estimated");
    row->calls = count(reader, object, "calls");
    row->errors = count(reader, object, "errors");
    row->denied = count(reader, object, "denied");
    row->interrupted = count(reader, object, "interrupted");
    row->measured = count(reader, object, "measured");
    row->in_flight = count(reader, object, "in_flight");
    row->lost = count(reader, object, "lost");
    row->switches = count(reader, object, "switches");
    row->bytes = number(reader, object, "bytes");

    const json_object *run_errors = member(reader, object, "run_errors", json_type_array);
    row->run_errors = read_runs(reader, run_errors, "run_errors");
    row->n_run_errors = json_length(run_errors);

    const json_object *ratios = member(reader, object, "ratios", json_type_object);
    row->ipc = number(reader, ratios, "ipc");
    row->cache_miss_rate = number(reader, ratios, "cache-miss-rate");

    row->errnos = member(reader, object, "errnos", json_type_object);
    if (row->errnos) {
        json_object_object_foreach(row->errnos, name, calls) {
            checked(reader, calls, name, json_type_double);
        }
    }

    require(reader, object, "values");
    const json_object *values = member(reader, object, "values", json_type_object);
    row->values = allocate(reader, report->n_events, sizeof(*row->values));
    for (size_t i = 0; row->values && i < report->n_events; i++)
        read_value(reader, member(reader, values, report->events[i].name, json_type_object), &row->values[i]);
}

/* Each row must have the member `required`. */
static RowList read_rows(Reader *reader, const char *key, const char *required) {
    const json_object *array = member(reader, reader->report->json, key, json_type_array);
    RowList list = {.items = allocate(reader, json_length(array), sizeof(ReportRow))};

    for (; reader->result == 0 && list.items && list.count < json_length(array); list.count++) {
        json_object *object = item(reader, array, list.count, key, json_type_object);
        require(reader, object, required);
        read_row(reader, object, &list.items[list.count]);
    }
    return list;
}

static void read_event(Reader *reader, const json_object *object, const json_object *scope_totals) {
    Report *report = reader->report;

    require(reader, object, "name");
    require(reader, object, "status");
    const char *name = text(reader, object, "name");
    const char *status = text(reader, object, "status");
    if (!name || !status)
        return;
    if (report_find_event(report, name) >= 0)
        fault(reader, object, "the event \"%s\" is listed twice", name);

    const char *unit = text(reader, object, "unit");
    const json_object *attr = member(reader, object, "attr", json_type_object);
    const json_object *nets = member(reader, report->json, "scope_net", json_type_object);
    const json_object *net = member(reader, nets, name, json_type_object);
    const json_object *runs = member(reader, net, "run_totals", json_type_array);
    report->events[report->n_events++] = (ReportEvent){
        .name = name,
        .status = status,
        .reason = text(reader, object, "reason"),
        .config = text(reader, attr, "config"),
        .pmu = text(reader, attr, "pmu"),
        .type = number(reader, attr, "type"),
        .is_time = unit && strcmp(unit, "ns") == 0,
        .counted = strcmp(status, "counting") == 0 || strcmp(status, "partial") == 0,
        .bias = number(reader, object, "bias"),
        .bias_cold = number(reader, object, "bias_cold"),
        /* Some saved reports repeat the CPU time there. */
        .scope_total = strcmp(name, "wall-time") == 0 ? NAN : number(reader, scope_totals, name),
        .net = {number(reader, net, "total"), count(reader, net, "error"),
                read_runs(reader, runs, "run_totals"), json_length(runs)},
    };
}

static void read_events(Reader *reader) {
    const json_object *root = reader->report->json;
    const json_object *array = member(reader, root, "events", json_type_array);
    const json_object *scope_totals = member(reader, root, "scope_totals", json_type_object);

    require(reader, root, "events");
    if (array && (json_length(array) == 0 || json_length(array) > REPORT_EVENTS_MAX))
        fault(reader, array, "\"events\" must have 1 to %d items", REPORT_EVENTS_MAX);
    for (size_t i = 0; reader->result == 0 && i < json_length(array); i++)
        read_event(reader, item(reader, array, i, "events", json_type_object), scope_totals);
}

static void read_keys(Reader *reader) {
    const json_object *array = member(reader, reader->report->json, "by", json_type_array);

    require(reader, reader->report->json, "by");
    for (size_t i = 0; i < json_length(array); i++) {
        json_object *key = item(reader, array, i, "by", json_type_string);
        if (key && key_list_parse(json_object_get_string(key), &reader->report->by, NULL) < 0)
            fault(reader, key, "\"by\" has the unknown key \"%s\"", json_object_get_string(key));
    }
}

static void read_format(Reader *reader) {
    const json_object *root = reader->report->json;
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

static void read_context(Reader *reader) {
    Report *report = reader->report;
    const json_object *root = report->json;

    report->profile = text(reader, root, "profile");
    report->instance = text(reader, root, "instance");
    report->measure = text(reader, root, "measure");
    report->scope = text(reader, member(reader, root, "scope", json_type_object), "description");
    report->rows_omitted = count(reader, root, "rows_omitted");
    report->scope_totals_estimated = flag(reader, root, "scope_totals_estimated");
    report->warnings = read_texts(reader, "warnings");
    report->notes = read_texts(reader, "notes");

    const double runs = count(reader, root, "runs");
    report->runs = (size_t)MIN(MAX(runs, 1), RUNS_MAX);

    const json_object *host = member(reader, root, "host", json_type_object);
    report->host.name = text(reader, host, "name");
    report->host.kernel = text(reader, host, "kernel");
    report->host.arch = text(reader, host, "arch");
    report->host.cpu = text(reader, host, "cpu");
    report->host.cpus = number(reader, host, "cpus");

    const json_object *window = member(reader, root, "window", json_type_object);
    report->start = text(reader, window, "start");
    report->seconds = number(reader, window, "seconds");

    const json_object *lost = member(reader, root, "lost", json_type_object);
    report->lost.unpaired = count(reader, lost, "unpaired");
    report->lost.table_full = count(reader, lost, "table_full");
    report->lost.probe_misses = count(reader, lost, "probe_misses");
}

int report_read(Report *report, const json_object **ret_culprit, Error *error) {
    Reader reader = {.report = report, .error = error};

    /* First, since a newer format may have changed all the rest. */
    read_format(&reader);
    read_context(&reader);
    read_keys(&reader);
    read_events(&reader);

    require(&reader, report->json, "rows");
    report->rows = read_rows(&reader, "rows", "calls");
    report->regions = read_rows(&reader, "regions", "region");
    report->thread_totals = read_rows(&reader, "thread_totals", "values");
    read_row(&reader, member(&reader, report->json, "totals", json_type_object), &report->totals);

    *ret_culprit = reader.culprit;
    return reader.result;
}
