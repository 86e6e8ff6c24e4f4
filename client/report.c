#include "client/report.h"

#include <iconv.h>
#include <math.h>
#include <string.h>

#include "client/report-read.h"
#include "lib/util/file.h"

#define FILE_SIZE_MAX ((size_t)1 << 30)

/* JSON starts with an ASCII character, so a zero beside it gives UTF-16 away even without a BOM. */
static const char *utf16_encoding(const char *text, size_t length) {
    if (length < 2)
        return NULL;
    if (memcmp(text, "\xff\xfe", 2) == 0 || (text[0] && !text[1]))
        return "UTF-16LE";
    if (memcmp(text, "\xfe\xff", 2) == 0 || (!text[0] && text[1]))
        return "UTF-16BE";
    return NULL;
}

static int to_utf8(const char *encoding, const char *text, size_t *length, const char *name, char **ret,
                   Error *error) {
    size_t in_left = *length;
    size_t out_left = *length * 2;
    AUTO_FREE char *converted = malloc(out_left);
    if (!converted)
        return error_no_memory(error);

    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return error_set(error, EINVAL, "bad-file", "%s:1: it is in %s. Save it as UTF-8.", name, encoding);
    char *in = (char *)text;
    char *out = converted;
    /* Half a character at the end (EINVAL) is left for the parser to report as a file cut short. */
    const bool invalid = iconv(converter, &in, &in_left, &out, &out_left) == (size_t)-1 && errno != EINVAL;
    iconv_close(converter);

    if (invalid) {
        size_t line = 1;
        for (const char *c = converted; c < out; c++)
            line += *c == '\n';
        return error_set(error, EINVAL, "bad-file", "%s:%zu: it is not valid %s. Save it as UTF-8.", name,
                         line, encoding);
    }
    *length = (size_t)(out - converted);
    *ret = TAKE_PTR(converted);
    return 0;
}

int report_parse(const char *text, size_t length, const char *name, Report **ret, Error *error) {
    static const char bom[] = "\xef\xbb\xbf";
    AUTO_FREE char *converted = NULL;
    int r;

    const char *encoding = utf16_encoding(text, length);
    if (encoding) {
        r = to_utf8(encoding, text, &length, name, &converted, error);
        if (r < 0)
            return r;
        text = converted;
    }
    if (length >= strlen(bom) && memcmp(text, bom, strlen(bom)) == 0) {
        text += strlen(bom);
        length -= strlen(bom);
    }

    CLEANUP(report_freep) Report *report = calloc(1, sizeof(*report));
    if (!report)
        return error_no_memory(error);
    r = json_parse_object(text, length, name, &report->json, error);
    if (r < 0)
        return r;

    const json_object *culprit = NULL;
    r = report_read(report, &culprit, error);
    if (r < 0) {
        error_prefix(error, "%s:%zu: ", name,
                     culprit ? json_line_of(text, length, report->json, culprit) : 1);
        return r;
    }
    *ret = TAKE_PTR(report);
    return 0;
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

static void row_done(ReportRow *row, size_t n_events) {
    for (size_t i = 0; row->values && i < n_events; i++) {
        free(row->values[i].buckets);
        free(row->values[i].run_means);
        free(row->values[i].run_totals);
    }
    free(row->values);
    free(row->run_errors);
}

static void row_list_done(RowList *list, size_t n_events) {
    for (size_t i = 0; i < list->count; i++)
        row_done(&list->items[i], n_events);
    free(list->items);
}

void report_free(Report *report) {
    if (!report)
        return;

    row_list_done(&report->rows, report->n_events);
    row_list_done(&report->regions, report->n_events);
    row_list_done(&report->thread_totals, report->n_events);
    row_done(&report->totals, report->n_events);
    for (size_t i = 0; i < report->n_events; i++)
        free(report->events[i].net.run_totals);
    free(report->warnings.items);
    free(report->notes.items);
    json_object_put(report->json);
    free(report);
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

void row_identity(const ReportRow *row, Buffer *buffer) {
    const char *const texts[] = {row->region, row->syscall, row->abi, row->comm,
                                 row->cgroup, row->result,  row->op,  row->fdtype};

    for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
        if (texts[i])
            buffer_printf(buffer, "%zu:%zu:%s", i, strlen(texts[i]), texts[i]);
    buffer_printf(buffer, "/%.0f/%.0f/%.0f/%d", row->tid, row->pid, row->cpu, row->other);
}

bool row_is_foreign(const Report *report, const ReportRow *row) {
    return row->abi && report->host.arch && !row->other && strcmp(row->abi, report->host.arch) != 0;
}

void row_label(const Report *report, const ReportRow *row, Buffer *buffer) {
    const char *const texts[] = {row->region, row->syscall, row->op,    row->fdtype,
                                 row->result, row->comm,    row->cgroup};
    const size_t start = buffer->length;

    for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
        if (texts[i] && !(row->other && buffer->length > start))
            buffer_printf(buffer, "%s%s", buffer->length > start ? " " : "", texts[i]);
    if (!isnan(row->tid) || !isnan(row->pid))
        buffer_printf(buffer, "[%.0f]", isnan(row->tid) ? row->pid : row->tid);
    if (!isnan(row->cpu))
        buffer_printf(buffer, "%sCPU %.0f", buffer->length > start ? " " : "", row->cpu);
    if (row_is_foreign(report, row))
        buffer_printf(buffer, " (%s)", row->abi);
    if (buffer->length == start)
        buffer_add(buffer, row->other ? "(other)" : "-");
}

bool key_is_id(Key key) {
    return key == KEY_THREAD || key == KEY_PROCESS || key == KEY_CPU;
}

const char *row_key_text(const ReportRow *row, Key key) {
    const char *const texts[KEY_COUNT] = {
        [KEY_SYSCALL] = row->syscall, [KEY_COMM] = row->comm, [KEY_CGROUP] = row->cgroup,
        [KEY_RESULT] = row->result,   [KEY_OP] = row->op,     [KEY_FDTYPE] = row->fdtype,
    };
    return texts[key];
}

double row_key_id(const ReportRow *row, Key key) {
    const double ids[KEY_COUNT] = {[KEY_THREAD] = row->tid, [KEY_PROCESS] = row->pid, [KEY_CPU] = row->cpu};
    return key_is_id(key) ? ids[key] : NAN;
}
