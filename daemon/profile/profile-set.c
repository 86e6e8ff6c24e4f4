#include "daemon/profile/profile-set.h"

#include <malloc.h>
#include <syslog.h>

#include "daemon/profile/trace.h"

/* That of a daemon with no configuration. */
#define BUDGET_DEFAULT 0.005

/* Profiles that come or go together. */
typedef struct Batch {
    Profile *items[PROFILE_BITS];
    size_t count;
} Batch;

int profile_set_new(sd_event *loop, NoticeHandler notice, ProfileSet **ret, Error *error) {
    CLEANUP(profile_set_freep) ProfileSet *set = calloc(1, sizeof(ProfileSet));
    if (!set)
        return error_no_memory(error);
    set->policy = (Policy){.engine = &set->engine, .share = BUDGET_DEFAULT};

    int r = engine_init(&set->engine, notice, error);
    if (r == 0)
        r = upkeep_start(set, loop, error);
    if (r < 0)
        return r;
    *ret = TAKE_PTR(set);
    return 0;
}

void profile_set_free(ProfileSet *set) {
    upkeep_stop(set);
    while (set->count > 0)
        profile_free(set->profiles[--set->count]);
    engine_done(&set->engine);
    free(set);
}

Profile *profile_set_find(const ProfileSet *set, const char *name) {
    for (size_t i = 0; i < set->count; i++)
        if (strcmp(set->profiles[i]->spec.name, name) == 0)
            return set->profiles[i];
    return NULL;
}

/* Frees a profile, whether or not it is in the set yet. */
static void discard(ProfileSet *set, Profile *profile) {
    size_t kept = 0;

    for (size_t i = 0; i < set->count; i++)
        if (set->profiles[i] != profile)
            set->profiles[kept++] = set->profiles[i];
    if (kept < set->count)
        policy_retire(&set->policy, profile);
    set->count = kept;
    if (profile->trace)
        trace_detach(profile->trace);
    profile_free(profile);
}

static void discard_all(ProfileSet *set, Batch *batch) {
    while (batch->count > 0)
        discard(set, batch->items[--batch->count]);
}

/* The one that suits to be the primary; NULL if none counts calls. */
static Profile *first_counting(Profile *const *profiles, size_t count) {
    Profile *first = NULL;

    for (size_t i = 0; i < count; i++)
        if (profile_counts_calls(profiles[i]) && (!first || strcmp(profiles[i]->spec.name, "default") == 0))
            first = profiles[i];
    return first;
}

static unsigned traps_of(Profile *const *profiles, size_t count) {
    unsigned traps = 0;

    for (size_t i = 0; i < count; i++)
        for (size_t region = 0; region < profiles[i]->n_regions; region++)
            traps |= region_traps(&profiles[i]->regions[region]);
    return traps;
}

/* Counters that were closed are no longer read, which changes the bias of the others. */
static void settle(ProfileSet *set, bool counters_were_replaced) {
    const Profile *primary = first_counting(set->profiles, set->count);
    Error error;

    set->engine.calibration.traps = traps_of(set->profiles, set->count);
    if (!primary)
        engine_detach(&set->engine);
    else if (upkeep_calibrate(set, counters_were_replaced, &error) < 0)
        engine_notice(&set->engine, LOG_WARNING, "the bias stays as it was: %s", error.message);
    if (primary)
        stats_map_offer_primary(primary->stats);
    for (size_t i = 0; i < set->count; i++) /* some may have given way, or come back */
        columns_watch(&set->profiles[i]->columns, set->profiles[i]->spec.configured);
    upkeep_restart(set);
    malloc_trim(0);
}

static int start(ProfileSet *set, Profile *profile, Error *error) {
    const int r = profile_start(profile, error);
    if (r == 0)
        set->profiles[set->count++] = profile;
    return r;
}

static int blame(const Profile *profile, int r, Error *error) {
    if (r < 0 && profile->spec.configured)
        error_prefix(error, "profile %s: ", profile->spec.name);
    return r;
}

static int acquire_all(const Batch *batch, Error *error) {
    for (size_t i = 0; i < batch->count; i++) {
        const int r = columns_acquire(&batch->items[i]->columns, error);
        if (r < 0) {
            for (size_t earlier = 0; earlier < i; earlier++)
                columns_release(&batch->items[earlier]->columns);
            return blame(batch->items[i], r, error);
        }
    }
    return 0;
}

/* Starts the incoming profiles and frees the outgoing, or on failure frees the incoming. */
static int exchange(ProfileSet *set, Batch *incoming, Batch *outgoing, Error *error) {
    int r = acquire_all(incoming, error);

    /* The PMU may have room for either, but not for both. */
    const bool displaces = r == -EBUSY && outgoing->count > 0;
    for (size_t i = 0; displaces && i < outgoing->count; i++) {
        columns_release(&outgoing->items[i]->columns);
        columns_configure(&outgoing->items[i]->columns, outgoing->items[i]->bit);
    }
    if (displaces)
        r = acquire_all(incoming, error);

    if (r == 0 && first_counting(incoming->items, incoming->count))
        r = engine_attach(&set->engine, error);
    set->engine.calibration.traps |= traps_of(incoming->items, incoming->count);
    if (r == 0 && incoming->count > 0)
        r = upkeep_calibrate(set, displaces, error);
    for (size_t i = 0; r == 0 && i < incoming->count; i++) {
        if (set->count == PROFILE_BITS)
            discard(set, outgoing->items[--outgoing->count]);
        r = blame(incoming->items[i], start(set, incoming->items[i], error), error);
    }

    discard_all(set, r < 0 ? incoming : outgoing);
    for (size_t i = 0; displaces && i < outgoing->count; i++)
        columns_acquire(&outgoing->items[i]->columns, NULL);
    settle(set, displaces && r < 0);
    for (size_t i = 0; displaces && i < outgoing->count; i++)
        columns_configure(&outgoing->items[i]->columns, outgoing->items[i]->bit);
    return r;
}

static int too_many(const ProfileSet *set, size_t wanted, Error *error) {
    CLEANUP(buffer_done) Buffer names = {0};

    for (size_t i = 0; i < set->count; i++)
        if (set->profiles[i]->spec.configured)
            buffer_printf(&names, "%s%s", names.length > 0 ? ", " : "; the configuration has ",
                          set->profiles[i]->spec.name);
    return error_set(
        error, EBUSY, "too-many-profiles",
        "that would make %zu profiles, and at most %d run at once%s. End one; 'pmusys status' lists them",
        wanted, PROFILES_MAX, buffer_text(&names));
}

static int already_exists(const char *name, Error *error) {
    return error_set(error, EEXIST, "profile-exists", "a profile named '%s' is already running", name);
}

static bool is_among(const ProfileSpec *spec, const ProfileSpec *specs, size_t n_specs) {
    for (size_t i = 0; i < n_specs; i++)
        if (profile_spec_equal(spec, &specs[i]))
            return true;
    return false;
}

int profile_set_configure(ProfileSet *set, const ProfileSpec *specs, size_t n_specs, double overhead_budget,
                          Error *error) {
    Batch incoming = {0};
    Batch outgoing = {0};
    size_t wanted = n_specs;
    int r = 0;

    for (size_t i = 0; i < set->count; i++)
        if (!set->profiles[i]->spec.configured)
            wanted++;
        else if (!is_among(&set->profiles[i]->spec, specs, n_specs))
            outgoing.items[outgoing.count++] = set->profiles[i];
    if (wanted > PROFILES_MAX)
        return too_many(set, wanted, error);

    for (size_t i = 0; r == 0 && i < n_specs; i++) {
        const Profile *running = profile_set_find(set, specs[i].name);
        if (running && !running->spec.configured)
            r = already_exists(specs[i].name, error);
        else if (!running || !profile_spec_equal(&running->spec, &specs[i])) {
            r = profile_new(&set->engine, &specs[i], &incoming.items[incoming.count], error);
            incoming.count += r == 0;
            if (r < 0)
                error_prefix(error, "profile %s: ", specs[i].name);
        }
    }
    if (r < 0) {
        discard_all(set, &incoming);
        return r;
    }

    r = exchange(set, &incoming, &outgoing, error);
    if (r == 0) {
        set->policy.share = overhead_budget;
        upkeep_restart(set);
    }
    return r;
}

int profile_set_add(ProfileSet *set, const ProfileSpec *spec, Profile **ret, Error *error) {
    Batch incoming = {.count = 1};

    if (profile_set_find(set, spec->name))
        return already_exists(spec->name, error);
    if (set->count >= PROFILES_MAX)
        return too_many(set, set->count + 1, error);

    int r = profile_new(&set->engine, spec, &incoming.items[0], error);
    if (r == 0)
        r = exchange(set, &incoming, &(Batch){0}, error);
    if (r == 0 && ret)
        *ret = incoming.items[0];
    return r;
}

void profile_set_remove(ProfileSet *set, Profile *profile) {
    discard(set, profile);
    settle(set, false);
}
