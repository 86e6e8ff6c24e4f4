#pragma once

#include "client/report.h"

/* Fills in a zeroed report from its `json`, checking every member that it uses. On failure `*ret_culprit`
 * is the node that the message is about, and report_free() still releases everything. */
int report_read(Report *report, const json_object **ret_culprit, Error *error);
