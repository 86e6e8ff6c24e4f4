#include "daemon/profile/sheet.h"

#include <math.h>

#define LINES_MIN 64

static const Value absent = {.total = NAN, .mean = NAN, .raw_total = NAN, .coverage = NAN};

Line *sheet_line(Sheet *sheet, const RowKey *key) {
    if (sheet->count == sheet->capacity) {
        const size_t capacity = MAX(2 * sheet->capacity, LINES_MIN);
        Line *lines = reallocarray(sheet->lines, capacity, sizeof(Line));
        if (!lines)
            return NULL;
        sheet->lines = lines;
        sheet->capacity = capacity;
    }

    Row *row = row_set_ensure(&sheet->rows, key);
    if (!row)
        return NULL;
    if (row->tag == 0) {
        sheet->lines[sheet->count++] = (Line){.row = row};
        row->tag = sheet->count;
    }
    return &sheet->lines[row->tag - 1];
}

static void prefetch_bytes(const void *start, size_t bytes) {
    for (size_t offset = 0; offset < bytes; offset += CACHE_LINE)
        __builtin_prefetch((const char *)start + offset);
    __builtin_prefetch((const char *)start + bytes - 1);
}

void sheet_prefetch(const Sheet *sheet, uint32_t hash, unsigned step) {
    const Row *row = step > 0 ? row_set_guess(&sheet->rows, hash) : NULL;

    if (step == 0)
        row_set_prefetch(&sheet->rows, hash);
    else if (row && step == 1)
        prefetch_bytes(row, row_bytes(sheet->rows.columns));
    else if (row)
        prefetch_bytes(&sheet->lines[row->tag - 1], sizeof(Line));
}

static void line_done(Line *line, unsigned columns) {
    for (unsigned column = 0; line->extras && column < columns; column++)
        free(line->extras[column].histogram);
    free(line->extras);
    free(line->errnos);
    free(line->cgroup);
}

static void drop(Sheet *sheet, Line *line) {
    line_done(line, sheet->rows.columns);
    row_set_remove(&sheet->rows, line->row);
}

void sheet_truncate(Sheet *sheet, size_t count) {
    while (sheet->count > count)
        drop(sheet, &sheet->lines[--sheet->count]);
}

void sheet_prune(Sheet *sheet) {
    size_t kept = 0;

    for (size_t i = 0; i < sheet->count; i++) {
        Row *row = sheet->lines[i].row;
        if (row->measured > 0 || round(row->count.calls) > 0 || row->count.denied > 0 ||
            row->count.errors >= 1) {
            sheet->lines[kept++] = sheet->lines[i];
            row->tag = kept;
        } else
            drop(sheet, &sheet->lines[i]);
    }
    sheet->count = kept;
}

void sheet_done(Sheet *sheet) {
    for (size_t i = 0; i < sheet->count; i++)
        line_done(&sheet->lines[i], sheet->rows.columns);
    free(sheet->lines);
    row_set_done(&sheet->rows);
}

int line_add_errno(Line *line, uint32_t number, double calls) {
    size_t i = 0;
    while (i < line->n_errnos && line->errnos[i].number != number)
        i++;

    if (i == line->n_errnos) {
        ErrnoCount *errnos = reallocarray(line->errnos, i + 1, sizeof(ErrnoCount));
        if (!errnos)
            return -ENOMEM;
        line->errnos = errnos;
        line->errnos[line->n_errnos++] = (ErrnoCount){.number = number};
    }
    line->errnos[i].calls += calls;
    return 0;
}

int line_add_extras(Line *line, unsigned columns) {
    line->extras = calloc(columns, sizeof(Extra));
    if (!line->extras)
        return -ENOMEM;
    for (unsigned column = 0; column < columns; column++) {
        const Value value = row_value(line->row, column);
        line->extras[column] = (Extra){value.total, value.raw_total, NAN, NAN, NAN, NAN, NULL};
    }
    return 0;
}

Value line_value(const Line *line, unsigned column) {
    Value value = row_value(line->row, column);
    if (value.present && line->extras) {
        value.total = line->extras[column].total;
        value.raw_total = line->extras[column].raw_total;
    }
    return value;
}

Value report_value(const Report *report, const Line *line, size_t event) {
    if (report->columns[event] == COLUMN_NONE)
        return absent;
    const Value value = line_value(line, (unsigned)report->columns[event]);
    return isnan(value.mean) && report->events[event].status > COUNTER_PARTIAL ? absent : value;
}

Value report_quanta_value(const Report *report, const Line *line, size_t event) {
    return report->columns[event] == COLUMN_WALL_TIME ? absent : report_value(report, line, event);
}
