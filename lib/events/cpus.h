#pragma once

#include "lib/util/buffer.h"
#include "lib/util/error.h"
#include "lib/util/list.h"

/* CPU numbers may have holes. An array by CPU number needs cpus_limit() items, while the values of a per-CPU
 * BPF map come one for each possible CPU, in the order of cpus_possible(). */

/* Reads sysfs at each call, and gives a list that is never empty, for the caller to id_list_done(). */
int cpus_possible(IdList *ret, Error *error);
/* One more than the highest number in the list. */
unsigned cpus_limit(const IdList *cpus);
/* Adds the list as the kernel writes it: "0-3,8". */
void cpus_format(const IdList *cpus, Buffer *buffer);

/* Follows the online CPUs. While they stay the same that takes one syscall and no allocation, and it works
 * when descriptors have run out. */
typedef struct CpuWatch CpuWatch;

int cpu_watch_new(CpuWatch **ret, Error *error);
void cpu_watch_free(CpuWatch *watch);
/* Returns whether the online CPUs changed. After a failure they stay as they were. */
bool cpu_watch_update(CpuWatch *watch);
/* Whether a CPU may have gone and come back since the last call, which leaves the list as it was. */
bool cpu_watch_may_have_bounced(CpuWatch *watch);
const IdList *cpu_watch_online(const CpuWatch *watch);
