#pragma once

#include "client/diff/causes.h"
#include "client/diff/rule.h"
#include "client/output/output.h"

/* What is to be written. */
typedef struct Findings {
    const Comparison *comparison;
    const RuleList *rules;
    const FunctionChanges *functions;
    size_t n_shown;   /* of the pairs */
    size_t n_in_full; /* of the events; as text, the rest show only their sum and what changed */
} Findings;

/* Or as Markdown, if that is the output's format. */
int findings_print_text(const Findings *findings, Output *output, Error *error);
int findings_print_json(const Findings *findings, Output *output, Error *error);
int findings_print_csv(const Findings *findings, Output *output, Error *error);

/* The pairs that are shown, then the sum of the syscalls, then the whole workload, then NULL. */
const Pair *findings_pair(const Findings *findings, size_t index);
/* Adds a sentence on how the rule came out. */
void rule_describe(const Rule *rule, Buffer *buffer);
/* Adds the bounds of a rule on pairs that is not yet decided. */
void rule_describe_briefly(const Rule *rule, Buffer *buffer);
/* A word or two on one event of a pair: "dearer", "fewer calls", "new", "noise", "unknown"... They are values
 * in JSON and CSV, so they stay as they are. */
const char *pair_verdict(const Pair *pair, size_t event);
