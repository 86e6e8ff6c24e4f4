#pragma once

/* Where the cost moved: between the parts of the account, and with -g between kernel functions. */

#include "client/diff/comparison.h"
#include "client/output/output.h"
#include "lib/util/json-writer.h"

typedef struct FunctionChange {
    const char *syscall;
    const char *function;
    double self[SIDE_COUNT]; /* these two are for one call */
    double total[SIDE_COUNT];
    double weight;       /* how far that moved the cost of all the calls */
    bool is_significant; /* the number of samples does not explain it */
} FunctionChange;

/* It borrows its names from the reports. */
typedef struct FunctionChanges {
    FunctionChange *items; /* the largest first */
    size_t count;
    bool present;
} FunctionChanges;

/* Keeps at most `limit`. Fails unless both reports have stacks by one event. */
int function_changes_find(const Comparison *comparison, size_t limit, FunctionChanges *ret, Error *error);
void function_changes_done(FunctionChanges *changes);

int causes_print(const Comparison *comparison, const FunctionChanges *changes, Output *output, Error *error);
/* The members "account" and "functions". */
void causes_write(const Comparison *comparison, const FunctionChanges *changes, JsonWriter *writer);
