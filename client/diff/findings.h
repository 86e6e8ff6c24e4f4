#pragma once

#include "client/diff/rule.h"
#include "client/output/output.h"

#define EXIT_OVER_LIMIT 1

#define OPTIONS_FINDINGS                                                                \
    (OPTION_BIT(OPTION_FAIL_OVER) | OPTION_BIT(OPTION_PER) | OPTION_BIT(OPTION_LIMIT) | \
     OPTION_BIT(OPTION_STACKS) | OPTION_BIT(OPTION_MARKDOWN) | OPTIONS_OUTPUT)

/* Refuses options that cannot be shown together. */
int findings_check_options(const Options *options, Error *error);
/* Writes what `diff` and `compare` found. It opens the output, unless that is open. */
int findings_show(const Comparison *comparison, const RuleList *rules, const Options *options, Output *output,
                  Error *error);
