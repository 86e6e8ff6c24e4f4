#pragma once

#include "daemon/profile/profile-set.h"
#include "lib/util/json-writer.h"

/* The machine, as reports describe it. */
typedef struct Host {
    char name[65];
    char kernel[65];
    char arch[16];
    char cpu[128];
    unsigned cpus; /* online */
} Host;

void host_read(Host *ret);
/* Looks again at what can change: the name and the number of CPUs. */
void host_update(Host *host);
void host_write(const Host *host, JsonWriter *writer);

const Host *profile_set_host(const ProfileSet *set);
