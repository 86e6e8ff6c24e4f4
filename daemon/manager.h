#pragma once

#include "daemon/arguments.h"

/* Starts measuring, then serves until SIGTERM or SIGINT. */
int manager_run(const Arguments *arguments, Error *error);
