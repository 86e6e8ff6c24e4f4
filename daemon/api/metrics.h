#pragma once

#include "daemon/profile/profile-set.h"

#define METRICS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

/* Adds the configured profiles in Prometheus's text format. It names no process. */
int metrics_write(ProfileSet *set, Buffer *buffer, Error *error);
