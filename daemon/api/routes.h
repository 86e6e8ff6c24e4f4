#pragma once

#include "daemon/api/request.h"

/* Checks that the peer may make the request, and runs its handler. Leaves a reply in any case. */
void routes_dispatch(Request *request);
