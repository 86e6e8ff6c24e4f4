#pragma once

/* A report's stacks as a call tree. It borrows its names from the report. */

#include "lib/report/report.h"

typedef struct StackNode {
    const char *name;
    double total;
    double self;
    double self_samples;
    double samples;
    struct StackNode *children; /* in the order of their names */
    size_t n_children;
} StackNode;

/* The top is named "all", and its children are the roots. After a failure it still needs stack_tree_done().
 */
int stack_tree_build(const ReportStacks *stacks, StackNode *ret);
void stack_tree_done(StackNode *node);
/* NULL if it has none of that name. */
const StackNode *stack_node_child(const StackNode *node, const char *name);
/* Its children, the heaviest first, for the caller to free. NULL when out of memory. */
const StackNode **stack_node_ranked(const StackNode *node);

/* Gives a node a child for each function below `root`, over all the paths that it is on, and no deeper ones.
 * It needs stack_tree_done() too. */
int stack_tree_flatten(const StackNode *root, StackNode *ret);
