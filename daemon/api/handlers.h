#pragma once

#include "daemon/api/request.h"

/* status.c */
int handle_status(Request *request, Error *error);
int handle_events(Request *request, Error *error);
int handle_profile_list(Request *request, Error *error);
int handle_profile_status(Request *request, Error *error);
/* Adds a profile's status to the reply. */
void reply_with_profile(Request *request, Profile *profile);

/* profiles.c */
int handle_profile_create(Request *request, Error *error);
int handle_profile_delete(Request *request, Error *error);
int handle_mark_set(Request *request, Error *error);
int handle_mark_delete(Request *request, Error *error);

/* reports.c */
int handle_syscalls(Request *request, Error *error);
int handle_report(Request *request, Error *error);
int handle_stacks(Request *request, Error *error);
int handle_series(Request *request, Error *error);

/* pages.c */
int handle_metrics(Request *request, Error *error);
int handle_page(Request *request, Error *error);

/* traces.c */
int handle_trace(Request *request, Error *error);
