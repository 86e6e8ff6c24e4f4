#pragma once

#include "daemon/counters/counter-pool.h"

/* A model of the kernel's side of perf.h, and the sink that a probe would be. It has what the test machine
 * cannot offer: many CPUs, unlike cores, suspend, an NMI watchdog and a hypervisor that does not count. */

#define MODEL_CPUS 96

typedef struct ModelCpu {
    uint32_t pmu_type; /* 0 without a PMU */
    unsigned n_counters;
    unsigned n_foreign;  /* pinned by others, ahead of ours in the queue */
    unsigned n_flexible; /* of others, ahead of our flexible ones */
    bool frozen;
    unsigned interrupts; /* one for each open and each read */
    int sunk[COUNTER_POOL_SIZE];
} ModelCpu;

typedef struct Model {
    CounterSink sink;
    ModelCpu cpus[MODEL_CPUS];
    int open_errno;   /* for every open, unless 0 */
    uint64_t filters; /* a bit for each config that opens, and counts nothing */
    unsigned n_open;
} Model;

extern Model model;

/* `machine` gives the PMUs in sysfs. Each CPU starts with a PMU of PERF_TYPE_RAW and four counters. */
void model_start(const char *machine, const char *possible, const char *online);
void model_stop(void);

/* Sets the online CPUs; those that are left out lose their counters for good. */
void model_set_online(const char *online);
void model_set_watchdog(bool on);
/* Whether the probe would get a true reading. */
bool model_counts(const Counter *counter, unsigned cpu);
/* The hardware counters that our flexible, or pinned, events occupy. */
unsigned model_held(unsigned cpu, bool pinned);
/* Adds a file to the machine, by its path from the root. */
void model_write(const char *name, const char *text);
