/* Laid out by hand: libsmartcols 2.38 never returns from a cell that is not ASCII in the C locale. */
#include "client/output/table.h"

#include <stdarg.h>
#include <string.h>

#include "client/output/csv.h"
#include "client/output/format.h"
#include "client/output/markdown.h"
#include "lib/util/text.h"

#define GAP "  "
#define GAP_WIDTH (sizeof(GAP) - 1)
#define CUT_MARK "..."
#define TEXT_WIDTH_MIN 8U
/* One long path must not push the figures out: text beyond this yields before any column is dropped. */
#define TEXT_WIDTH_FAIR 40U

void table_done(Table *table) {
    for (size_t i = 0; i < table->n_columns; i++)
        free(table->columns[i].title);
    free(table->columns);
    buffer_done(&table->cells);
    *table = (Table){0};
}

void table_add_column(Table *table, ColumnKind kind, unsigned rank, const char *title, ...) {
    char text[256];
    va_list arguments;
    va_start(arguments, title);
    vsnprintf(text, sizeof(text), title, arguments);
    va_end(arguments);

    char *inert = text_inert(text);
    Column *columns = inert ? reallocarray(table->columns, table->n_columns + 1, sizeof(*columns)) : NULL;
    if (!columns) {
        free(inert);
        table->cells.failed = true;
        return;
    }
    table->columns = columns;
    columns[table->n_columns++] =
        (Column){.title = inert, .kind = kind, .rank = rank, .width = text_columns(inert)};
}

void table_add(Table *table, const char *text) {
    const size_t start = table->cells.length;
    text_add_inert(&table->cells, text ? text : "");
    buffer_add_bytes(&table->cells, "", 1);
    if (table->cells.failed)
        return;

    Column *column = &table->columns[table->n_cells++ % table->n_columns];
    column->width = MAX(column->width, text_columns(table->cells.data + start));
}

void table_printf(Table *table, const char *format, ...) {
    AUTO_FREE char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&text, format, arguments) < 0) {
        text = NULL;
        table->cells.failed = true;
    }
    va_end(arguments);
    table_add(table, text);
}

static int print_csv(const Table *table, Output *output, Error *error) {
    CLEANUP(buffer_done) Buffer text = {0};

    for (size_t i = 0; !output->has_header && i < table->n_columns; i++) {
        csv_add_field(&text, table->columns[i].title, false, output->separator);
        buffer_add(&text, i + 1 < table->n_columns ? output->separator : "\n");
    }
    output->has_header = true;

    const char *cell = table->cells.data;
    for (size_t i = 0; table->n_columns > 0 && i < table->n_cells; i++, cell += strlen(cell) + 1) {
        csv_add_field(&text, cell, table->columns[i % table->n_columns].kind == COLUMN_NUMBER,
                      output->separator);
        buffer_add(&text, (i + 1) % table->n_columns ? output->separator : "\n");
    }
    if (text.failed)
        return error_no_memory(error);
    fputs(buffer_text(&text), output->file);
    return 0;
}

static int print_markdown(const Table *table, const Output *output, Error *error) {
    CLEANUP(buffer_done) Buffer text = {0};
    const size_t width = table->n_columns;
    const char *cell = table->cells.data;

    for (size_t i = 0; i < width; i++)
        markdown_add_cell(&text, table->columns[i].title, false, i + 1 == width);
    for (size_t i = 0; i < width; i++)
        buffer_add(&text, table->columns[i].kind == COLUMN_NUMBER ? "|--:" : "|:--");
    buffer_add(&text, "|\n");
    for (size_t i = 0; i < table->n_cells; i++, cell += strlen(cell) + 1)
        markdown_add_cell(&text, cell, table->columns[i % width].kind == COLUMN_TEXT, (i + 1) % width == 0);
    if (text.failed)
        return error_no_memory(error);
    fputs(text.data, output->file);
    return 0;
}

/* With text counted up to `text_max` columns. */
static size_t width_needed(const Table *table, size_t text_max) {
    size_t width = 0;

    for (size_t i = 0; i < table->n_columns; i++) {
        const Column *column = &table->columns[i];
        if (!column->dropped)
            width += GAP_WIDTH + (column->kind == COLUMN_TEXT ? MIN(column->width, text_max) : column->width);
    }
    return width - MIN(width, GAP_WIDTH);
}

static bool drop_one(Table *table) {
    Column *victim = NULL;

    for (size_t i = 0; i < table->n_columns; i++) {
        Column *column = &table->columns[i];
        if (!column->dropped && column->rank != COLUMN_KEEP && (!victim || column->rank >= victim->rank))
            victim = column;
    }
    if (victim) {
        victim->dropped = true;
        table->n_dropped++;
    }
    if (victim && victim->tied && victim[-1].rank == victim->rank && !victim[-1].dropped) {
        victim[-1].dropped = true;
        table->n_dropped++;
    }
    return victim;
}

static bool narrow_one(Table *table) {
    Column *widest = NULL;

    for (size_t i = 0; i < table->n_columns; i++) {
        Column *column = &table->columns[i];
        if (!column->dropped && column->kind == COLUMN_TEXT &&
            column->width > MAX(TEXT_WIDTH_MIN, text_columns(column->title)) &&
            (!widest || column->width > widest->width))
            widest = column;
    }
    if (widest)
        widest->width--;
    return widest;
}

static void fit(Table *table, size_t width) {
    while (width_needed(table, TEXT_WIDTH_FAIR) > width && drop_one(table))
        ;
    while (width_needed(table, SIZE_MAX) > width && narrow_one(table))
        ;
}

/* A path is told by its end, a container by both ends, and other text by its start. */
static void cut_short(const char *text, const Column *column, Buffer *result) {
    const size_t room = column->width - MIN(column->width, strlen(CUT_MARK));
    const size_t end_width = text[0] == '/' ? room : column->keeps_ends ? (room + 1) / 2 : 0;
    uint32_t character;
    char piece[8];

    for (size_t used = end_width, length; (length = utf8_decode(text, &character)) > 0; text += length) {
        snprintf(piece, sizeof(piece), "%.*s", (int)length, text);
        used += text_columns(piece);
        if (used > room)
            break;
        buffer_add(result, piece);
    }
    while (text_columns(text) > end_width)
        text += MAX(utf8_decode(text, &character), 1);
    buffer_printf(result, CUT_MARK "%s", end_width > 0 ? text : "");
}

static void add_cell(Buffer *line, const Column *column, const char *text) {
    CLEANUP(buffer_done) Buffer cut = {0};

    if (column->dropped)
        return;
    if (text_columns(text) > column->width) {
        cut_short(text, column, &cut);
        text = buffer_text(&cut);
    }
    const int padding = (int)(column->width - MIN(text_columns(text), column->width));
    const int before = column->kind == COLUMN_NUMBER ? padding : 0;
    buffer_printf(line, "%*s%s%*s" GAP, before, "", text, padding - before, "");
}

static void print_line(Buffer *line, bool bold, const Output *output) {
    int length = (int)line->length;

    while (length > 0 && line->data[length - 1] == ' ')
        length--;
    fprintf(output->file, bold && output->color ? "\033[1m%.*s\033[0m\n" : "%.*s\n", length,
            buffer_text(line));
}

int table_print(Table *table, Output *output, Error *error) {
    CLEANUP(buffer_done) Buffer line = {0};

    if (table->cells.failed)
        return error_no_memory(error);
    if (output->format == OUTPUT_CSV)
        return print_csv(table, output, error);
    if (table->n_cells == 0 || table->n_columns == 0)
        return 0;
    if (output->format == OUTPUT_MARKDOWN)
        return print_markdown(table, output, error);

    const size_t rows = table->n_cells / table->n_columns;
    fit(table, output_width(output));
    for (size_t i = 0; i < table->n_columns; i++)
        add_cell(&line, &table->columns[i], table->columns[i].title);
    print_line(&line, true, output);

    const char *cell = table->cells.data;
    for (size_t row = 0; !line.failed && row < rows; row++) {
        buffer_clear(&line);
        for (size_t i = 0; i < table->n_columns; i++, cell += strlen(cell) + 1)
            add_cell(&line, &table->columns[i], cell);
        print_line(&line, false, output);
    }
    return line.failed ? error_no_memory(error) : 0;
}
