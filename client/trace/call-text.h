#pragma once

#include "client/trace/record.h"

/* Adds a call much as strace writes it, inert: openat(AT_FDCWD, "/etc/x", 0x80000, 0) = -1 ENOENT */
void call_add_text(Buffer *line, const Record *record);
