#pragma once

#include "client/diff/comparison.h"

/* Adds a sentence for each thing that makes the two reports less fit to compare. Returns 0 or -ENOMEM. */
int mismatches_find(const Comparison *comparison, StringList *warnings);
