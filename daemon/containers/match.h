#pragma once

/* What --container and --unit select. These only compare text, so any thread may call them. */

#include <stdbool.h>

/* `wanted` is the whole name, or its leading "namespace" or "namespace/pod". */
bool container_matches(const char *name, const char *wanted);
/* Whether the cgroup is that of a system unit, or below it. "redis" stands for "redis.service". */
bool cgroup_is_in_unit(const char *path, const char *unit);
/* What systemd adds to a unit's name: ".service" or "". */
const char *unit_missing_suffix(const char *unit);
