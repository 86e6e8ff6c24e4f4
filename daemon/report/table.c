#include "daemon/report/table.h"

#define ROWS_MIN 64

TableRow *table_row(Table *table, const RowKey *key) {
    if (table->count == table->capacity) {
        const size_t capacity = MAX(2 * table->capacity, ROWS_MIN);
        TableRow *rows = reallocarray(table->rows, capacity, sizeof(TableRow));
        if (!rows)
            return NULL;
        table->rows = rows;
        table->capacity = capacity;
    }

    Row *sums = row_set_ensure(&table->sums, key);
    if (!sums)
        return NULL;
    if (sums->tag == 0) {
        table->rows[table->count++] = (TableRow){.sums = sums};
        sums->tag = table->count;
    }
    return &table->rows[sums->tag - 1];
}

int table_row_add_errno(TableRow *row, uint32_t number, double calls) {
    size_t i = 0;
    while (i < row->n_errnos && row->errnos[i].number != number)
        i++;

    if (i == row->n_errnos) {
        ErrnoCount *errnos = reallocarray(row->errnos, i + 1, sizeof(ErrnoCount));
        if (!errnos)
            return -ENOMEM;
        row->errnos = errnos;
        row->errnos[row->n_errnos++] = (ErrnoCount){.number = number};
    }
    row->errnos[i].calls += calls;
    return 0;
}

void table_clear(Table *table) {
    for (size_t i = 0; i < table->count; i++)
        free(table->rows[i].errnos);
    free(table->rows);
    row_set_done(&table->sums);
    *table = (Table){.keys = table->keys, .sums = table->sums};
}
