#pragma once

/* What each of the probe's sites stands for. Nothing outside this folder knows how they are numbered. */

#include "daemon/bpf/probe.h"
#include "lib/syscalls/syscall-set.h"

typedef struct SiteDescriptor {
    SiteKind kind;
    char name[64];
    bool in_kernel; /* of a region */
    /* The rest is for syscalls. */
    bool is_one_call; /* false for a spare site with no owner, and for the one that the rest share */
    bool returns_bytes;
    bool has_op;
    Abi abi;
    int64_t number;
} SiteDescriptor;

SiteDescriptor site_describe(const Probe *probe, unsigned site);
SiteKind site_kind(unsigned site);
unsigned site_of_timeslices(void);
/* Whether Measure= applies to it. Otherwise every one is measured. */
bool site_is_sampled(unsigned site);
bool site_is_in(const SiteDescriptor *site, const SyscallSet *set);

/* Gives the probe its descriptors. */
void sites_init(Probe *probe);
/* Makes the profile count just the calls of the set, and measure one in `period`. */
void sites_enrol(Probe *probe, unsigned profile, const SyscallSet *set, uint16_t period);
void sites_withdraw(Probe *probe, unsigned profile);
