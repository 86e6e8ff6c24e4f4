#pragma once

#include <sys/types.h>

#define GID_NONE ((gid_t)-1)

/* A group by its name or number; GID_NONE if there is none. Fails only if the lookup itself does. */
int group_find(const char *name, gid_t *ret);
