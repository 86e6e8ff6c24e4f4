#pragma once

#include "daemon/report/query.h"

/* The report is a copy: it may outlive its profile. */
int report_build(Profile *profile, const ReportQuery *query, Report **ret, Error *error);
