#pragma once

#include "client/link/connection.h"
#include "lib/report/read.h"

#define PROFILE_DEFAULT "default"

/* Starts `path` afresh as "/v1/profiles/NAME". */
void path_of_profile(Buffer *path, const char *profile);
/* Adds "?key=value" or "&key=value". A NULL or empty value adds nothing. */
void path_add_parameter(Buffer *path, const char *key, const char *value);
/* The options that narrow a running profile's report: the syscalls, --exclude, -e, -p, -t, -G, --comm, -C. */
void path_add_filters(Buffer *path, const Options *options);
/* --since and --until. Times go in UTC, since the daemon may have another zone. */
void path_add_window(Buffer *path, const Options *options);
/* The options that shape its rows: --by, --per-thread, --sort, --limit, --hist. */
void path_add_rows(Buffer *path, const Options *options);
/* Says whose PIDs these are, for a daemon that cannot see this process. Fetching a report adds it. */
void path_add_namespace(Buffer *path);

/* `path` is that of a profile, then "/report", then parameters. */
int report_fetch(const Connection *connection, const Buffer *path, Report **ret, Error *error);
int report_fetch_text(const Connection *connection, const Buffer *path, Buffer *reply, Error *error);

/* Sets or moves a mark. */
int mark_set(const Connection *connection, const char *profile, const char *mark, Error *error);
int mark_delete(const Connection *connection, const char *profile, const char *mark, Error *error);

/* Fails with "no-daemon": the totals that a client was following are gone. */
int error_restarted(Error *error);
/* Returns `r`. An error with this code, about something that was there before, becomes error_restarted(). */
int explain_restart(int r, const char *code, Error *error);

/* The inode of this process's PID namespace, or 0. */
uint64_t own_pid_namespace(void);
