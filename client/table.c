#include "client/table.h"

#include <libsmartcols.h>
#include <stdarg.h>
#include <string.h>

#include "client/csv.h"
#include "client/format.h"
#include "common/text.h"

#define GAP "  "
#define GAP_WIDTH (sizeof(GAP) - 1)
#define CUT_MARK "..."
#define TEXT_WIDTH_MIN 8U
/* One long path must not push the figures out: text beyond this yields before any column is dropped. */
#define TEXT_WIDTH_FAIR 40U

typedef struct libscols_table Layout;
DEFINE_CLEANUP(Layout, scols_unref_table)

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

/* A path is told by its end, and other text by its start. */
static void cut_short(const char *text, size_t width, Buffer *result) {
    uint32_t character;

    buffer_clear(result);
    if (text[0] == '/') {
        while (text_columns(text) + strlen(CUT_MARK) > width)
            text += MAX(utf8_decode(text, &character), 1);
        buffer_printf(result, CUT_MARK "%s", text);
        return;
    }

    char piece[8];
    for (size_t used = strlen(CUT_MARK), length; (length = utf8_decode(text, &character)) > 0;
         text += length) {
        snprintf(piece, sizeof(piece), "%.*s", (int)length, text);
        used += text_columns(piece);
        if (used > width)
            break;
        buffer_add(result, piece);
    }
    buffer_add(result, CUT_MARK);
}

static int fill_layout(const Table *table, Layout *layout) {
    CLEANUP(buffer_done) Buffer cut = {0};

    for (size_t i = 0; i < table->n_columns; i++) {
        const Column *column = &table->columns[i];
        if (!column->dropped && !scols_table_new_column(layout, column->title, 0,
                                                        column->kind == COLUMN_NUMBER ? SCOLS_FL_RIGHT : 0))
            return -ENOMEM;
    }

    const char *cell = table->cells.data;
    for (size_t row = 0; row < table->n_cells / table->n_columns; row++) {
        struct libscols_line *line = scols_table_new_line(layout, NULL);
        for (size_t i = 0, shown = 0; i < table->n_columns; i++, cell += strlen(cell) + 1) {
            const Column *column = &table->columns[i];
            if (column->dropped)
                continue;

            const bool too_wide = column->kind == COLUMN_TEXT && text_columns(cell) > column->width;
            if (too_wide)
                cut_short(cell, column->width, &cut);
            if (!line || scols_line_set_data(line, shown++, too_wide ? buffer_text(&cut) : cell) < 0)
                return -ENOMEM;
        }
    }
    return 0;
}

static void print_lines(char *text, const Output *output) {
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        int length = (int)strlen(line);
        while (length > 0 && line[length - 1] == ' ')
            length--;
        fprintf(output->file, output->color && line == text ? "\033[1m%.*s\033[0m\n" : "%.*s\n", length,
                line);
    }
}

int table_print(Table *table, Output *output, Error *error) {
    if (table->cells.failed)
        return error_no_memory(error);
    if (output->format == OUTPUT_CSV)
        return print_csv(table, output, error);
    if (table->n_cells == 0)
        return 0;

    fit(table, output_width(output));

    AUTO_FREE char *text = NULL;
    CLEANUP(scols_unref_tablep) Layout *layout = scols_new_table();
    if (!layout || scols_table_set_termforce(layout, SCOLS_TERMFORCE_NEVER) < 0 ||
        scols_table_enable_noencoding(layout, true) < 0 ||
        scols_table_set_column_separator(layout, GAP) < 0 || fill_layout(table, layout) < 0 ||
        scols_print_table_to_string(layout, &text) < 0)
        return error_no_memory(error);
    print_lines(text, output);
    return 0;
}
