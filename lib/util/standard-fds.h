#pragma once

#include "lib/util/error.h"

/* Call it before anything is opened, or the first files would take the place of closed standard streams and
 * receive what is meant for those. A closed one goes on failing with EBADF, and is closed again in any
 * program that is run. */
int standard_fds_reserve(Error *error);
