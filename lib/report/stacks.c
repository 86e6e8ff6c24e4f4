#include "lib/report/stacks.h"

#include <string.h>

const char *stack_step(const ReportStack *stack, size_t depth) {
    if (depth <= stack->frames.count)
        return depth == 0 ? stack->root : stack->frames.items[depth - 1];
    return depth == stack->frames.count + 1 ? stack->waker_step : NULL;
}

/* A path comes before those that go on from it. */
static int compare_stacks(const void *a, const void *b) {
    for (size_t depth = 0;; depth++) {
        const char *first = stack_step(a, depth);
        const char *second = stack_step(b, depth);
        if (!first || !second)
            return (first != NULL) - (second != NULL);
        const int order = first == second ? 0 : strcmp(first, second);
        if (order != 0)
            return order;
    }
}

void stacks_normalize(Report *report) {
    ReportStacks *stacks = &report->stacks;
    size_t kept = 0;

    for (ReportStack *stack = stacks->items; stack < stacks->items + stacks->count; stack++)
        if (stack->waker && !stack->waker_step) {
            char step[96];
            snprintf(step, sizeof(step), "[woken by %.80s]", stack->waker);
            stack->waker_step = report_keep(report, step);
        }
    if (stacks->count > 0)
        qsort(stacks->items, stacks->count, sizeof(ReportStack), compare_stacks);

    stacks->total = stacks->samples = 0;
    for (size_t i = 0; i < stacks->count; i++) {
        const ReportStack next = stacks->items[i];
        stacks->total += next.weight;
        stacks->samples += next.samples;
        if (kept > 0 && compare_stacks(&stacks->items[kept - 1], &next) == 0) {
            stacks->items[kept - 1].weight += next.weight;
            stacks->items[kept - 1].samples += next.samples;
        } else
            stacks->items[kept++] = next;
    }
    stacks->count = kept;
}
