#pragma once

#include "daemon/report/query.h"

/* The report is a copy: it may outlive its profile. */
int report_build(Profile *profile, const ReportQuery *query, Report **ret, Error *error);
/* Fails as that would for a bad query, and costs little. `ret_chosen`, unless it is NULL, is told which
 * events it keeps. */
int report_check(Profile *profile, const ReportQuery *query, bool ret_chosen[REPORT_EVENTS_MAX],
                 Error *error);
/* How many rows by key it would have to add up. */
size_t report_rows_to_add(const Profile *profile, const ReportQuery *query);
