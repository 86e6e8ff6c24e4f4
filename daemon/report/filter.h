#pragma once

/* A query's filters by process, thread, command, cgroup, container, unit and CPU. */

#include "daemon/bpf/tasks.h"
#include "daemon/report/query.h"

/* All that a row of STAGE_CGROUP still knows. */
#define KEYS_OF_FOLDED (KEY_BIT(KEY_SYSCALL) | KEY_BIT(KEY_CGROUP) | KEY_BIT(KEY_CONTAINER))

/* A row's numbers, as the viewer knows them. */
typedef struct Ids {
    uint32_t tid;
    uint32_t pid;
} Ids;

typedef struct Filter {
    const Profile *profile;
    const ReportQuery *query;
    StringList cgroups;
    uint64_t names_ns; /* containers have the names of this moment */
    bool translates;   /* the viewer is in another PID namespace */
    TaskList tasks;
} Filter;

/* The keys that the query filters by. */
KeyMask filter_keys(const ReportQuery *query);

/* After a failure it still needs filter_done(). */
int filter_init(Filter *filter, const Profile *profile, const ReportQuery *query, Error *error);
void filter_done(Filter *filter);

/* The identity of the row's container. */
uint64_t filter_container(const Filter *filter, const RowKey *key);
Ids filter_ids(const Filter *filter, const RowKey *key);
bool filter_passes(const Filter *filter, const RowKey *key);
