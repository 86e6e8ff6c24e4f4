#include "client/diff/causes.h"

#include <math.h>
#include <string.h>

#include "client/output/format.h"
#include "client/output/table.h"
#include "client/view/account.h"
#include "lib/stacks/tree.h"

/* Hundreds of functions are compared, so it takes this many standard errors. */
#define SIGNIFICANT_ERRORS 4

static int check_stacks(const Comparison *comparison, Error *error) {
    for (Side side = 0; side < SIDE_COUNT; side++) {
        const Report *report = comparison->reports[side];
        if (!report->stacks.present)
            return error_set(error, EINVAL, "bad-file", "%s has no stacks. Save it with 'pmusys stat -g -j'.",
                             comparison->names[side]);
        if (!(key_list_mask(&report->by) & KEY_BIT(KEY_SYSCALL)))
            return error_set(error, EINVAL, "bad-file",
                             "%s has no rows by syscall, so its cost per call is not known",
                             comparison->names[side]);
    }
    const char *before = comparison->reports[BEFORE]->stacks.event;
    const char *after = comparison->reports[AFTER]->stacks.event;
    if (strcmp(before, after) == 0)
        return 0;
    return error_set(error, EINVAL, "bad-file",
                     "the stacks are by %s before, and by %s after. Save both with one --stack-event.",
                     before, after);
}

static double calls_of(const Report *report, const char *syscall) {
    double calls = 0;
    for (const ReportRow *row = report->rows.items; row < report->rows.items + report->rows.count; row++)
        calls += row_syscall(row) && strcmp(row_syscall(row), syscall) == 0 ? row->calls : 0;
    return calls * report_operations(report); /* stacks are of the whole run */
}

static FunctionChange compare_function(const char *name, const StackNode functions[SIDE_COUNT],
                                       const double calls[SIDE_COUNT]) {
    FunctionChange change = {.syscall = functions[BEFORE].name, .function = name};
    double variance = 0;

    for (Side side = 0; side < SIDE_COUNT; side++) {
        const StackNode *own = stack_node_child(&functions[side], name) ?: &(const StackNode){0};
        const double one_sample = functions[side].total / fmax(functions[side].samples, 1) / calls[side];
        change.self[side] = own->self / calls[side];
        change.total[side] = own->total / calls[side];
        variance += one_sample * one_sample * fmax(own->self_samples, 1);
    }
    const double difference = fabs(change.self[AFTER] - change.self[BEFORE]);
    change.weight = difference * fmin(calls[BEFORE], calls[AFTER]);
    change.is_significant = difference > SIGNIFICANT_ERRORS * sqrt(variance);
    return change;
}

static void compare_syscall(const Comparison *comparison, const StackNode tops[SIDE_COUNT],
                            const char *syscall, Buffer *changes) {
    StackNode functions[SIDE_COUNT] = {0};
    double calls[SIDE_COUNT];

    for (Side side = 0; side < SIDE_COUNT; side++) {
        const StackNode *root = stack_node_child(&tops[side], syscall) ?: &(const StackNode){.name = syscall};
        calls[side] = calls_of(comparison->reports[side], syscall);
        changes->failed |= stack_tree_flatten(root, &functions[side]) < 0;
    }
    for (Side side = 0; calls[BEFORE] > 0 && calls[AFTER] > 0 && side < SIDE_COUNT; side++)
        for (size_t i = 0; i < functions[side].n_children; i++) {
            const char *name = functions[side].children[i].name;
            const FunctionChange change = compare_function(name, functions, calls);
            if (change.weight > 0 && (side == BEFORE || !stack_node_child(&functions[BEFORE], name)))
                buffer_add_bytes(changes, (const char *)&change, sizeof(change));
        }
    for (Side side = 0; side < SIDE_COUNT; side++)
        stack_tree_done(&functions[side]);
}

static int compare_changes(const void *a, const void *b) {
    const FunctionChange *first = a;
    const FunctionChange *second = b;
    return ORDER(second->weight, first->weight) ?: strcmp(first->function, second->function);
}

int function_changes_find(const Comparison *comparison, size_t limit, FunctionChanges *ret, Error *error) {
    CLEANUP(buffer_done) Buffer changes = {0};
    StackNode tops[SIDE_COUNT] = {0};

    const int r = check_stacks(comparison, error);
    if (r < 0)
        return r;
    for (Side side = 0; side < SIDE_COUNT; side++)
        changes.failed |= stack_tree_build(&comparison->reports[side]->stacks, &tops[side]) < 0;
    for (Side side = 0; !changes.failed && side < SIDE_COUNT; side++)
        for (size_t i = 0; i < tops[side].n_children; i++)
            if (side == BEFORE || !stack_node_child(&tops[BEFORE], tops[side].children[i].name))
                compare_syscall(comparison, tops, tops[side].children[i].name, &changes);
    for (Side side = 0; side < SIDE_COUNT; side++)
        stack_tree_done(&tops[side]);
    if (changes.failed)
        return error_no_memory(error);

    const size_t count = changes.length / sizeof(FunctionChange);
    *ret = (FunctionChanges){(FunctionChange *)TAKE_PTR(changes.data), MIN(count, limit), true};
    if (count > 0)
        qsort(ret->items, count, sizeof(FunctionChange), compare_changes);
    return 0;
}

void function_changes_done(FunctionChanges *changes) {
    free(changes->items);
}

static int print_functions(const Comparison *comparison, const FunctionChanges *changes, Output *output,
                           Error *error) {
    static const char *const titles[] = {"SELF WAS", "SELF", "CHANGE ", "TOTAL WAS", "TOTAL"};
    const ReportStacks *stacks = &comparison->reports[AFTER]->stacks;
    const bool is_time = strcmp(stacks->unit, "ns") == 0;
    CLEANUP(table_done) Table table = {0};

    table_add_column(&table, COLUMN_TEXT, COLUMN_KEEP, "SYSCALL");
    table_add_column(&table, COLUMN_TEXT, COLUMN_KEEP, "FUNCTION");
    for (unsigned i = 0; i < ARRAY_SIZE(titles); i++)
        table_add_column(&table, COLUMN_NUMBER, i < 3 ? COLUMN_KEEP : 1, "%s", titles[i]);
    for (const FunctionChange *change = changes->items; change < changes->items + changes->count; change++) {
        const double difference = change->self[AFTER] - change->self[BEFORE];
        table_add(&table, change->syscall);
        table_add(&table, change->function);
        for (Side side = 0; side < SIDE_COUNT; side++)
            table_add(&table, format_amount(change->self[side], is_time).text);
        table_printf(&table, "%s%s%c", difference > 0 ? "+" : "", format_amount(difference, is_time).text,
                     change->is_significant ? '*' : ' ');
        for (Side side = 0; side < SIDE_COUNT; side++)
            table_add(&table, format_amount(change->total[side], is_time).text);
    }
    output_caption(output, "The functions whose %s per call changed most (*: beyond the sampling error):",
                   stacks->event);
    return table_print(&table, output, error);
}

int causes_print(const Comparison *comparison, const FunctionChanges *changes, Output *output, Error *error) {
    if (comparison->reports[BEFORE]->account.present && comparison->reports[AFTER]->account.present) {
        fputc('\n', output->file);
        for (Side side = 0; side < SIDE_COUNT; side++) {
            CLEANUP(buffer_done) Buffer line = {0};
            account_describe(&comparison->reports[side]->account, false, &line);
            output_line(output, "%s %s", side == BEFORE ? "before:" : "after: ", buffer_text(&line));
        }
    }
    return changes->present ? print_functions(comparison, changes, output, error) : 0;
}

static void write_sides(JsonWriter *writer, const char *key, double before, double after) {
    jw_object_begin(writer, key);
    jw_double(writer, "before", before);
    jw_double(writer, "after", after);
    jw_object_end(writer);
}

void causes_write(const Comparison *comparison, const FunctionChanges *changes, JsonWriter *writer) {
    const ReportAccount *before = &comparison->reports[BEFORE]->account;
    const ReportAccount *after = &comparison->reports[AFTER]->account;

    jw_object_begin(writer, "account");
    write_sides(writer, "total", before->total, after->total);
    jw_object_begin(writer, "parts");
    for (AccountPart part = 0; part < ACCOUNT_PARTS; part++)
        write_sides(writer, account_part_name(part), before->parts[part], after->parts[part]);
    jw_object_end(writer);
    jw_object_end(writer);
    if (!changes->present)
        return;

    jw_array_begin(writer, "functions");
    for (size_t i = 0; i < changes->count; i++) {
        const FunctionChange *change = &changes->items[i];
        jw_object_begin(writer, NULL);
        jw_string(writer, "syscall", change->syscall);
        jw_string(writer, "function", change->function);
        write_sides(writer, "self", change->self[BEFORE], change->self[AFTER]);
        write_sides(writer, "total", change->total[BEFORE], change->total[AFTER]);
        jw_bool(writer, "significant", change->is_significant);
        jw_object_end(writer);
    }
    jw_array_end(writer);
}
