#include "daemon/bpf/sites.h"

#include <string.h>

#include "daemon/bpf/skeleton.h"
#include "lib/syscalls/syscall-traits.h"

/* In the order of their numbers. */
static const struct {
    unsigned first;
    BiasKind bias;
    bool is_sampled;
} kinds[SITE_KINDS] = {
    [SITE_SYSCALL] = {FIRST_NATIVE_SITE, BIAS_SYSCALL, true},
    [SITE_REGION] = {FIRST_REGION_SITE, BIAS_TRAP, false},
    [SITE_TIMESLICE] = {TIMESLICE_SITE, BIAS_NONE, true},
};

SiteKind site_kind(unsigned site) {
    SiteKind kind = SITE_KINDS - 1;
    while (site < kinds[kind].first)
        kind--;
    return kind;
}

unsigned site_of_timeslices(void) {
    return TIMESLICE_SITE;
}

bool site_is_sampled(unsigned site) {
    return kinds[site_kind(site)].is_sampled;
}

static void describe_call(const ProbeConfig *config, unsigned site, SiteDescriptor *ret) {
    static const unsigned first_sites[] = {FIRST_NATIVE_SITE, FIRST_COMPAT_SITE, FIRST_X32_SITE};
    const size_t abi = site < FIRST_COMPAT_SITE ? 0 : site < FIRST_X32_SITE ? 1 : 2;
    uint64_t owner = 0;
    SyscallLabel label;

    if (site < FIRST_SPARE_SITE && abi < host_abi_count())
        owner = SPARE_OWNER(abi, site - first_sites[abi]);
    else if (site - FIRST_SPARE_SITE < SPARE_SITES)
        owner = config->spares[site - FIRST_SPARE_SITE];
    ret->is_one_call = owner != 0;
    ret->abi = host_abi(owner ? (owner >> 32) - 1 : 0);
    ret->number = owner ? (int32_t)owner : -1;
    ret->returns_bytes = config->sites[site].traits & TRAIT_BYTES;
    ret->has_op = config->sites[site].op_argument >= 0;
    stpcpy(ret->name, owner ? syscall_label(ret->abi, ret->number, &label) : "(other)");
}

SiteDescriptor site_describe(const Probe *probe, unsigned site) {
    SiteDescriptor ret = {.kind = site_kind(site)};

    if (ret.kind == SITE_SYSCALL)
        describe_call(probe->config, site, &ret);
    else if (ret.kind == SITE_REGION) {
        stpcpy(ret.name, probe->region_names[site - FIRST_REGION_SITE]);
        ret.in_kernel = probe->config->regions[site - FIRST_REGION_SITE].is_kernel;
    }
    return ret;
}

bool site_is_in(const SiteDescriptor *site, const SyscallSet *set) {
    return site->is_one_call ? syscall_set_contains(set, site->abi, site->number) : set == NULL;
}

void sites_init(Probe *probe) {
    if (host_abi(1) == ABI_ARM)
        for (unsigned i = 0; i < SYSCALL_ARM_PRIVATE_COUNT; i++)
            probe->config->spares[i] = SPARE_OWNER(1, SYSCALL_ARM_PRIVATE_BASE + i);

    for (unsigned site = 0; site < SITES; site++) {
        const SiteDescriptor own = site_describe(probe, site);
        const SyscallTraits traits = syscall_traits(own.abi, own.is_one_call ? own.number : -1);
        probe->config->sites[site] = (Site){
            .kind = own.kind,
            .bias = kinds[own.kind].bias,
            .watch = traits.execs ? (ProfileMask)~0U : 0,
            .traits = (traits.returns_bytes ? TRAIT_BYTES : 0) | (traits.forks ? TRAIT_FORKS : 0) |
                      (traits.execs ? TRAIT_EXECS : 0) | (traits.sigreturns ? TRAIT_SIGRETURNS : 0) |
                      (traits.closes ? TRAIT_CLOSES : 0) | (traits.path_argument >= 0 ? TRAIT_PATH : 0) |
                      (traits.size_argument == 1 ? TRAIT_SIZE_SECOND : 0) |
                      (traits.size_argument == 2 ? TRAIT_SIZE_THIRD : 0),
            .fd_argument = traits.fd_argument,
            .op_argument = traits.op_argument,
            .path_argument = traits.path_argument,
            .op_mask = traits.op_mask,
        };
    }
}

static void set_profiles(Site *site, ProfileMask profiles) {
    site->profiles = profiles;
    if (!(site->traits & TRAIT_EXECS))
        site->watch = profiles;
}

void sites_enrol(Probe *probe, unsigned profile, const SyscallSet *set, uint16_t period) {
    for (unsigned number = 0; number < SITES; number++) {
        const SiteDescriptor own = site_describe(probe, number);
        Site *site = &probe->config->sites[number];

        site->periods[profile] = site_is_sampled(number) ? period : 1;
        /* Nobody knows yet what will take a spare site. Reports leave out what the set turns out to lack. */
        if (own.kind == SITE_SYSCALL &&
            (own.is_one_call ? site_is_in(&own, set) : syscall_set_has_nameless(set)))
            set_profiles(site, site->profiles | 1U << profile);
    }
}

void sites_withdraw(Probe *probe, unsigned profile) {
    for (Site *site = probe->config->sites; site < probe->config->sites + SITES; site++)
        set_profiles(site, site->profiles & ~(1U << profile));
}
