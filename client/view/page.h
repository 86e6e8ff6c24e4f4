#pragma once

#include "client/link/connection.h"
#include "client/output/output.h"

/* Whether the options ask about one syscall, by its name, in no particular shape. */
bool page_is_wanted(const Options *options);
/* `path` asks for that syscall's report. The page asks for its breakdowns too. */
int page_show(const Connection *connection, const Buffer *path, const Options *options, Output *output,
              Error *error);
