#pragma once

/* `pmusysd --reload PID`: a SIGHUP that is answered, so that systemd learns of a failure. It goes by signals
 * alone, since the service's own user may not be one that its socket serves. */

#include <stdbool.h>
#include <sys/signalfd.h>
#include <sys/types.h>

#include "lib/util/error.h"

int reload_request(pid_t daemon, Error *error);
/* Tells the sender of a SIGHUP how the reload went, if it asked. */
void reload_answer(const struct signalfd_siginfo *request, bool has_succeeded);
