#pragma once

#include "lib/report/report.h"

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
/* The texts are the host's own. */
ReportHost host_describe(const Host *host);
