#include "lib/stacks/tree.h"

#include <string.h>

#include "lib/report/stacks.h"

static const ReportStack *end_of_group(const ReportStack *first, const ReportStack *end, size_t depth) {
    const ReportStack *next = first + 1;
    while (next < end && strcmp(stack_step(next, depth), stack_step(first, depth)) == 0)
        next++;
    return next;
}

/* The stacks share their first `depth` steps. One that ends there comes first. */
static int grow(StackNode *node, const ReportStack *first, const ReportStack *end, size_t depth) {
    size_t count = 0;

    for (; first < end && !stack_step(first, depth); first++) {
        node->total = node->self += first->weight;
        node->samples = node->self_samples += first->samples;
    }
    for (const ReportStack *group = first; group < end; group = end_of_group(group, end, depth))
        count++;
    if (count == 0)
        return 0;
    node->children = calloc(count, sizeof(StackNode));
    if (!node->children)
        return -ENOMEM;

    while (first < end) {
        const ReportStack *next = end_of_group(first, end, depth);
        StackNode *child = &node->children[node->n_children++];
        child->name = stack_step(first, depth);
        if (grow(child, first, next, depth + 1) < 0)
            return -ENOMEM;
        node->total += child->total;
        node->samples += child->samples;
        first = next;
    }
    return 0;
}

int stack_tree_build(const ReportStacks *stacks, StackNode *ret) {
    *ret = (StackNode){.name = "all"};
    return stacks->count > 0 ? grow(ret, stacks->items, stacks->items + stacks->count, 0) : 0;
}

void stack_tree_done(StackNode *node) {
    for (size_t i = 0; i < node->n_children; i++)
        stack_tree_done(&node->children[i]);
    free(node->children);
}

static int compare_names(const void *a, const void *b) {
    return strcmp(((const StackNode *)a)->name, ((const StackNode *)b)->name);
}

const StackNode *stack_node_child(const StackNode *node, const char *name) {
    return node->n_children == 0 ? NULL
                                 : bsearch(&(StackNode){.name = name}, node->children, node->n_children,
                                           sizeof(StackNode), compare_names);
}

static int compare_totals(const void *a, const void *b) {
    const StackNode *first = *(const StackNode *const *)a;
    const StackNode *second = *(const StackNode *const *)b;
    return ORDER(second->total, first->total) ?: compare_names(first, second);
}

const StackNode **stack_node_ranked(const StackNode *node) {
    const StackNode **ranked = calloc(node->n_children + 1, sizeof(StackNode *));

    for (size_t i = 0; ranked && i < node->n_children; i++)
        ranked[i] = &node->children[i];
    if (ranked)
        qsort(ranked, node->n_children, sizeof(StackNode *), compare_totals);
    return ranked;
}

typedef struct Ancestor {
    const char *name;
    const struct Ancestor *parent;
} Ancestor;

/* A function that calls itself has its total only at its outermost frame. */
static void collect(const StackNode *node, const Ancestor *ancestors, Buffer *all) {
    for (const StackNode *child = node->children; child < node->children + node->n_children; child++) {
        StackNode own = {
            child->name, child->total, child->self, child->self_samples, child->samples, NULL, 0};
        for (const Ancestor *above = ancestors; above; above = above->parent)
            if (strcmp(above->name, child->name) == 0)
                own.total = own.samples = 0;
        buffer_add_bytes(all, (const char *)&own, sizeof(own));
        if (child->n_children > 0)
            collect(child, &(Ancestor){child->name, ancestors}, all);
    }
}

int stack_tree_flatten(const StackNode *root, StackNode *ret) {
    CLEANUP(buffer_done) Buffer all = {0};

    *ret = (StackNode){root->name, root->total, root->self, root->self_samples, root->samples, NULL, 0};
    if (root->n_children == 0)
        return 0;
    collect(root, NULL, &all);
    if (all.failed || !all.data)
        return -ENOMEM;

    const size_t count = all.length / sizeof(StackNode);
    ret->children = (StackNode *)TAKE_PTR(all.data);
    qsort(ret->children, count, sizeof(StackNode), compare_names);
    for (size_t i = 0; i < count; i++) {
        const StackNode next = ret->children[i];
        if (i == 0 || compare_names(&ret->children[ret->n_children - 1], &next) != 0) {
            ret->children[ret->n_children++] = next;
            continue;
        }
        StackNode *sum = &ret->children[ret->n_children - 1];
        sum->total += next.total;
        sum->self += next.self;
        sum->samples += next.samples;
        sum->self_samples += next.self_samples;
    }
    return 0;
}
