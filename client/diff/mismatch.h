#pragma once

#include "client/diff/comparison.h"

/* Adds a sentence for each thing that makes the two reports less fit to compare. Returns 0 or -ENOMEM. */
int mismatches_find(const Comparison *comparison, StringList *warnings);
/* The same for two reports that are pooled. */
int mismatches_find_in_side(const Report *first, const char *first_name, const Report *report,
                            const char *name, StringList *warnings);
