#pragma once

/* A report as the reply to a request. A long one is written as its reader takes it, and one that has many
 * rows to add up is built in slices, between the other clients' turns. */

#include "daemon/api/input/parameters.h"
#include "daemon/api/request.h"

/* The query has been checked for the peer's rights. This takes what the parameters own. */
int report_stream_open(Request *request, Profile *profile, ReportParameters *parameters, Error *error);
