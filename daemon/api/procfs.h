#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* What /proc says of other processes. That may be mounted from another PID namespace than the daemon's,
 * so each is found through a pidfd, and a process that is gone is never mistaken for its PID's next user. */

int procfs_pidfd_open(pid_t pid);

typedef struct ProcessPlace {
    bool nested;            /* deeper in PID namespaces than the daemon */
    uint32_t pid_namespace; /* 0 if the daemon may not look, or if it is not nested */
} ProcessPlace;

int procfs_process_place(int pidfd, ProcessPlace *ret);
uint32_t procfs_own_pid_namespace(void);

/* In clock ticks since boot, as the daemon's time namespace has it. What started before that gives 0. */
uint64_t procfs_ticks_now(void);
int procfs_start_ticks(int pidfd, uint64_t *ret);

/* 1 if all of the thread's user and group ids are these and it is dumpable, 0 if not, and a negative errno
 * if /proc cannot tell. */
int procfs_thread_belongs_to(pid_t tid, uid_t uid, gid_t gid);
