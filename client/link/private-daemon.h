#pragma once

#include "client/link/connection.h"

/* Like connection_init(), but when the default socket has no daemon, or the socket is "private", it starts
 * one for this process alone, and waits until that answers. `private_pid` then says so. The daemon has no
 * profile, and ends with connection_done() or with this process. Without the privilege for it, fails with
 * "not-permitted" and the command to run instead. */
int connection_init_or_start(Connection *connection, const Options *options, Error *error);

/* $PMUSYSD, or the pmusysd that was built or installed with this program. */
int daemon_program_find(char **ret, Error *error);
