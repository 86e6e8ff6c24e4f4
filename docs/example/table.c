/* Fills a table and then sums it, by rows and by columns, with a region of libpmusys around each step. */

#include <pmusys.h>
#include <stdlib.h>

#define SIDE 1024

static long sum(const volatile int *table, size_t row_step, size_t column_step) {
    long total = 0;
    for (size_t i = 0; i < SIDE; i++)
        for (size_t j = 0; j < SIDE; j++)
            total += table[i * row_step + j * column_step];
    return total;
}

int main(void) {
    int *table = (int *)malloc(sizeof(int) * SIDE * SIDE);
    long difference = 0;
    if (!table)
        return 1;

    for (int round = 0; round < 20; round++) {
        pmusys_begin("fill");
        for (int i = 0; i < SIDE * SIDE; i++)
            table[i] = i ^ round;
        pmusys_end("fill");

        pmusys_begin("by-rows");
        difference += sum(table, SIDE, 1);
        pmusys_end("by-rows");

        pmusys_begin("by-columns");
        difference -= sum(table, 1, SIDE);
        pmusys_end("by-columns");
    }
    free(table);
    return difference != 0;
}
