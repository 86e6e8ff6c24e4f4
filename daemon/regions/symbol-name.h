#pragma once

#include <stdbool.h>

#include "lib/util/nearest.h"

/* What compilers do to the names of functions. */

/* The length of the name less the suffixes of a compiler's copies (".constprop.0", ".isra.0") and of
 * symbol versions ("@@GLIBC_2.34"). A ".cold" part is no copy: it is jumped into, never called. */
size_t symbol_base_length(const char *symbol);

/* Whether it is a name of C++ or Rust. */
bool symbol_is_mangled(const char *symbol);

/* Whether the user means this symbol: by its own name, by its base name, or in C++ and Rust by its name in
 * the source, with or without parameters and template arguments. White space does not matter. */
bool symbol_matches(const char *symbol, const char *typed);

/* Offers the symbol's name as the user would write it. */
void symbol_suggest(const char *symbol, Nearest *nearest);
