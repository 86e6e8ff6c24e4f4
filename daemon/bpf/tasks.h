#pragma once

#include "daemon/bpf/probe.h"

/* Walks over the tasks that the daemon can see. A PID namespace is its inode number, or 0 for the initial
 * one, as in the probe. */

/* The daemon's own. */
uint32_t pid_namespace_own(void);
/* For an inode number as clients give it, where 0 is the daemon's. */
uint32_t pid_namespace_from_inode(uint32_t inode);

/* To be run when a profile's configuration and targets are written, before it is made active. */
int tasks_seed(Probe *probe, unsigned profile, Error *error);

/* Sorted by `own_tid`. Zero is an empty list. */
typedef struct TaskList {
    TaskEntry *items;
    size_t count;
} TaskList;

/* Lists each task's numbers in `own_namespace`, and in `other_namespace`. */
int task_list_read(Probe *probe, uint32_t own_namespace, uint32_t other_namespace, TaskList *ret,
                   Error *error);
const TaskEntry *task_list_find(const TaskList *list, uint32_t own_tid);
void task_list_done(TaskList *list);
