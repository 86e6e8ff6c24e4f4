#pragma once

/* -g, and the options that export stacks. */

#include "client/output/output.h"
#include "lib/stacks/tree.h"

int stacks_check_options(const Options *options, Error *error);

/* Adds the lines for one root: a title, its hottest call paths, and its functions by self weight. They are
 * not inert. A line of column titles starts with OUTLINE_TITLES. */
int stacks_outline(const ReportStacks *stacks, const StackNode *root, StringList *lines);
#define OUTLINE_TITLES " TOTAL"

/* The outlines of the heaviest roots. */
int stacks_print(const Report *report, const Options *options, Output *output, Error *error);
int stacks_print_folded(const Report *report, Output *output, Error *error);

/* The files of --flamegraph and --pprof. Zero is none. */
typedef struct StackFiles {
    Output outputs[2];
} StackFiles;

/* Before a run, which a bad path would otherwise cost. */
int stack_files_open(StackFiles *files, const Options *options, Error *error);
int stack_files_write(StackFiles *files, const Report *report, Error *error);
void stack_files_done(StackFiles *files);
