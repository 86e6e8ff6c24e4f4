#pragma once

#include "client/report.h"

/* Sorts a JSON array of rows as the daemon does for `sort`, which it has accepted; NULL is by cost.
 * `report` gives the events. */
void rows_sort(json_object *rows, const Report *report, const char *sort);
