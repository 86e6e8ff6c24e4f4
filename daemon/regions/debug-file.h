#pragma once

#include "daemon/regions/binary.h"

/* Finds the separate debug file of a stripped binary, by build ID or by .gnu_debuglink, where gdb would.
 * It reads local files only. The error says where it looked, and is fit to follow "PROGRAM is stripped, and
 * ". */
int debug_file_open(const Binary *binary, Binary **ret, Error *error);
