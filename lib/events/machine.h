#pragma once

#include "lib/util/list.h"

/* What /sys and /proc/sys say about this machine. Paths are written from the root, as "/sys/…". */

/* Room for any sysfs attribute. */
#define ATTRIBUTE_SIZE 4096

/* Reads another machine's tree from now on; NULL is this one's. The text must outlive its use. */
void machine_set_root(const char *root);

/* Returns a descriptor for reading, or a negative errno. */
int machine_open(const char *path);
bool machine_has(const char *path);
/* Reads an attribute, less its last newline. -EFBIG when it does not fit. */
int machine_read(const char *path, char *text, size_t size);
/* The same from an open attribute, which the kernel makes anew at each read from its start. */
int machine_reread(int fd, char *text, size_t size);
int machine_read_number(const char *path, long *ret);
/* Adds a directory's entries, sorted. A directory that does not exist has none. */
int machine_list(const char *path, StringList *list);

bool machine_has_nmi_watchdog(void);

/* Most VMs give this reason for every report, so tables shorten it. */
#define REASON_NO_PMU "this machine has no PMU (a VM without PMU access?). See 'pmusys doctor'"
/* `stat` shows a warning that starts so at once. */
#define WARNING_OF_REGION "The region "
/* `stat -r` knows by this one which events to take in its next run. */
#define REASON_CROWDED                                                                                     \
    "the PMU has too few counters for all the events. Ask for fewer, or spread them over runs with 'stat " \
    "-r'"
