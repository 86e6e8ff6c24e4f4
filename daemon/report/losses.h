#pragma once

#include "daemon/store/snapshot.h"
#include "lib/report/report.h"

/* What was lost between two moments, with the causes in words. `before` may be NULL. */
ReportLost losses_between(const Losses *before, const Losses *after);
