#pragma once

#include "client/diff/comparison.h"

/* Of pairs, the first and the last need proof, and all else is noise. */
typedef enum Outcome {
    OUTCOME_WITHIN,   /* it rose by no more than the limit */
    OUTCOME_NOISE,    /* it rose by more, but noise or calibration explains that */
    OUTCOME_EXCEEDED, /* it rose by more, and really so or with the noise unknown */
} Outcome;

typedef enum Part {
    PART_ROWS,  /* syscalls or a region */
    PART_SCOPE, /* the whole workload */
    PART_COUNT,
} Part;

typedef struct Judgement {
    bool applies;
    Change change;
    Outcome outcome;
    double low; /* only of pairs: bounds on the relative change, which may not be finite */
    double high;
} Judgement;

/* One --fail-over, applied. */
typedef struct Rule {
    const char *text;
    double limit;
    bool is_paired;
    Judgement parts[PART_COUNT]; /* one at least applies */
    Outcome outcome;             /* the worst of theirs */
} Rule;

typedef struct RuleList {
    Rule *items;
    size_t count;
} RuleList;

/* Parses and applies each "[SYSCALL:|scope:]EVENT[.mean|.total]=5%". A rule that cannot be judged is an
 * error, never a pass. The texts must outlive the rules. */
int rules_apply(const Comparison *comparison, const StringList *texts, RuleList *rules, Error *error);
void rules_done(RuleList *rules);
bool rules_have(const RuleList *rules, Outcome outcome);
const char *outcome_name(Outcome outcome);
