#pragma once

#include <stdbool.h>

#include "lib/util/nearest.h"

/* What compilers do to the names of functions. */

/* Whether the user means this symbol: by its own name, by its base name, or in C++ and Rust by its name in
 * the source, with or without parameters and template arguments. White space does not matter. */
bool symbol_matches(const char *symbol, const char *typed);

/* Offers the symbol's name as the user would write it. */
void symbol_suggest(const char *symbol, Nearest *nearest);
