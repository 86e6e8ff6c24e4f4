#pragma once

#include <stdio.h>

#include "lib/util/error.h"

/* Gives the name under which the running kernel's function can be probed. */
int kernel_function_find(const char *name, char **ret, Error *error);
/* The same from a list in the format of /proc/kallsyms, which may be NULL. */
int kernel_function_find_in(FILE *symbols, const char *name, char **ret, Error *error);
