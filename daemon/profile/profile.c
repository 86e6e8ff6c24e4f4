#include "daemon/profile/profile.h"

#include <inttypes.h>
#include <sys/random.h>
#include <syslog.h>

#include "daemon/bpf/sites.h"
#include "daemon/bpf/tasks.h"
#include "lib/util/parse.h"

/* However many poll a configured profile, its CPUs are interrupted no more often than this. */
#define FLUSH_NS (100 * NS_PER_MS)
#define HIGH_WATER_NS (3600 * NS_PER_SECOND)

static int resolve_regions(Profile *profile, Error *error) {
    const StringList *texts = &profile->spec.regions;

    profile->regions = calloc(texts->count + 1, sizeof(Region));
    if (!profile->regions)
        return error_no_memory(error);
    for (size_t i = 0; i < texts->count; i++) {
        const int r = region_resolve(texts->items[i], &profile->regions[i], error);
        if (r < 0)
            return r;
        for (size_t earlier = 0; earlier < i; earlier++)
            if (strcmp(profile->regions[earlier].name, profile->regions[i].name) == 0)
                return error_set(error, EINVAL, "bad-region", "two regions are named '%s'",
                                 profile->regions[i].name);
    }
    return 0;
}

int profile_new(Engine *engine, const ProfileSpec *spec, Profile **ret, Error *error) {
    CLEANUP(profile_freep) Profile *profile = calloc(1, sizeof(Profile));
    if (!profile || profile_spec_copy(spec, &profile->spec) < 0)
        return error_no_memory(error);
    profile->engine = engine;

    int r = profile_spec_check(spec, error);
    if (r >= 0)
        r = columns_init(&profile->columns, engine, &profile->spec, error);
    if (r >= 0)
        r = scope_init(&profile->scope, engine, &profile->spec, error);
    if (r >= 0)
        r = resolve_regions(profile, error);
    if (r < 0)
        return r;
    if ((spec->keys & KEY_BIT(KEY_FDTYPE)) && !probe_can_read_kernel(engine->probe))
        return error_set(error, EPERM, "not-permitted",
                         "under kernel lockdown the probe cannot record fdtype");
    *ret = TAKE_PTR(profile);
    return 0;
}

static int make_storage(Profile *profile, Error *error) {
    const ProfileSpec *spec = &profile->spec;

    profile->ledger.rows.columns = profile->columns.count;
    profile->ledger.thins = spec->measure != MEASURE_ALL;
    if (spec->measure == MEASURE_AUTO) {
        profile->demands = calloc(SLOTS, sizeof(Demand));
        if (!profile->demands)
            return error_no_memory(error);
    }
    const int r =
        arena_new(profile->engine->probe, profile->bit, profile->columns.count, &profile->arena, error);
    if (r < 0)
        return r;
    arena_header(profile->arena)->touched[SLOT_QUANTUM] = true;
    return breakdown_init(&profile->breakdown, &profile->columns, profile->arena, profile->bit, error);
}

static int attach_regions(Profile *profile, Error *error) {
    for (size_t i = 0; i < profile->spec.regions.count; i++) {
        const int r = attachment_new(profile->engine->probe, profile->bit, &profile->regions[i],
                                     &profile->attachments[i], error);
        if (r < 0)
            return r;
        arena_header(profile->arena)->touched[attachment_slot(profile->attachments[i])] = true;
    }
    return 0;
}

static void activate(Profile *profile) {
    Probe *probe = profile->engine->probe;
    Config *config = probe_config(probe);
    ProfileConfig *own = &config->profiles[profile->bit];
    const uint32_t measure = profile->spec.measure;

    columns_configure(&profile->columns, own);
    own->records = profile->breakdown.records;
    own->thins = measure != MEASURE_ALL;
    mask_set(&config->controlled, profile->bit, measure == MEASURE_AUTO);
    mask_set(&config->wants_fdtype, profile->bit, own->records & RECORD_FDTYPE);
    slots_enrol(config, profile->bit, profile->spec.syscalls, (uint16_t)MAX(measure, 1));

    profile->start = moment_now();
    profile->misses_at_start = probe_misses(probe);
    profile->work_at_start = probe_work(profile->engine->probe);
    /* In this order, a thread that looks in between will look again. */
    mask_set(&config->active, profile->bit, true);
    __atomic_store_n(&config->serial, own->serial, __ATOMIC_RELEASE);
    probe_publish(probe);
    probe_flush(probe, (ProfileMask)(1U << profile->bit), true);
}

int profile_start(Profile *profile, unsigned bit, Error *error) {
    Config *config = probe_config(profile->engine->probe);
    uint64_t random = realtime_ns();

    if (getrandom(&random, sizeof(random), GRND_INSECURE) < 0)
        random ^= (uint64_t)getpid() << 32;
    snprintf(profile->instance, sizeof(profile->instance), "%016" PRIx64, random);
    profile->bit = bit;
    /* A serial is used up even if this fails, since threads may have been seeded with it. */
    config->profiles[bit] =
        (ProfileConfig){.serial = ++profile->engine->serial, .start_ns = engine_now_ns(profile->engine)};

    int r = make_storage(profile, error);
    if (r == 0)
        r = attach_regions(profile, error);
    if (r == 0)
        r = scope_install(&profile->scope, bit, error);
    if (r < 0)
        return r;
    activate(profile);
    columns_watch(&profile->columns, profile->spec.configured);
    return 0;
}

static void stop(Profile *profile) {
    Probe *probe = profile->engine->probe;
    Config *config = probe_config(probe);

    if (profile->trace)
        trace_detach(profile->trace);
    mask_set(&config->active, profile->bit, false);
    slots_withdraw(config, profile->bit);
    probe_publish(probe);
    scope_remove(&profile->scope, profile->bit);
    for (size_t i = 0; i < ARRAY_SIZE(profile->attachments) && profile->attachments[i]; i++)
        attachment_free(profile->attachments[i]);
    breakdown_done(&profile->breakdown);
    arena_free(profile->arena);
}

void profile_free(Profile *profile) {
    if (profile->arena)
        stop(profile);
    for (size_t i = 0; profile->regions && i < profile->spec.regions.count; i++)
        region_done(&profile->regions[i]);
    free(profile->regions);
    free(profile->demands);
    high_water_done(&profile->high_water);
    marks_done(&profile->marks);
    history_done(&profile->history);
    ledger_done(&profile->ledger);
    columns_done(&profile->columns);
    scope_done(&profile->scope);
    profile_spec_done(&profile->spec);
    free(profile);
}

const ProfileSpec *profile_spec(const Profile *profile) {
    return &profile->spec;
}

void profile_reconnect(Profile *profile) {
    columns_configure(&profile->columns, &probe_config(profile->engine->probe)->profiles[profile->bit]);
}

int profile_read(Profile *profile, LedgerPart part) {
    return ledger_update(&profile->ledger, profile->arena, part);
}

int profile_update(Profile *profile) {
    const uint64_t now = monotonic_ns();

    if (!profile->spec.configured || now - profile->flushed_ns >= FLUSH_NS) {
        probe_flush(profile->engine->probe, (ProfileMask)(1U << profile->bit), false);
        profile->flushed_ns = now;
    }
    return profile_read(profile, LEDGER_ALL);
}

void profile_sweep_if_needed(Profile *profile) {
    const uint64_t now = monotonic_ns();
    if (!breakdown_needs_sweep(&profile->breakdown, now))
        return;

    const int r = breakdown_sweep(&profile->breakdown, &profile->marks);
    if (r < 0)
        engine_notice(profile->engine, LOG_WARNING, "profile %s: cannot make room for new rows: %s",
                      profile->spec.name, strerror(-r));
    if (now > HIGH_WATER_NS)
        high_water_prune(&profile->high_water, now - HIGH_WATER_NS);
}

void profile_tick(Profile *profile) {
    Snapshot *snapshot;

    if (profile_update(profile) == 0 &&
        snapshot_new(&profile->ledger.rows, profile->arena, profile_lost(profile), false, &snapshot) == 0)
        history_add(&profile->history, snapshot);
    scope_follow_cgroups(&profile->scope, profile->bit);
    profile_sweep_if_needed(profile);
}

ReportLost profile_lost(const Profile *profile) {
    double unpaired = 0;

    FOR_EACH_ROW(row, &profile->ledger.rows)
        unpaired += row->count.lost;
    return (ReportLost){
        .unpaired = (uint64_t)unpaired,
        .table_full = arena_header(profile->arena)->table_full,
        .probe_misses = probe_misses(profile->engine->probe) - profile->misses_at_start,
    };
}

int profile_add_warnings(const Profile *profile, StringList *warnings) {
    if (scope_is_targeted(&profile->scope) && arena_header(profile->arena)->saw_seccomp &&
        string_list_add(warnings,
                        "A target has a seccomp filter. Its cost is outside the window, and in no row; "
                        "the region kernel:__seccomp_filter measures it.") < 0)
        return -ENOMEM;
    bool may_throw = false;
    for (size_t i = 0; i < profile->spec.regions.count; i++)
        may_throw |= profile->regions[i].may_throw;
    if (may_throw &&
        string_list_add(warnings,
                        "A region is a C++ or Rust function. An exception or a panic that leaves it aborts "
                        "the program, in any process that runs the file. A pair of lines is safe.") < 0)
        return -ENOMEM;
    return scope_add_warnings(&profile->scope, warnings);
}

const char *profile_measure_text(const Profile *profile, char storage[static 12]) {
    snprintf(storage, 12, "%" PRIu32, profile->spec.measure);
    return profile->spec.measure == MEASURE_AUTO  ? "auto"
           : profile->spec.measure == MEASURE_ALL ? "all"
                                                  : storage;
}

bool profile_shares_pids(const Profile *profile, const Viewer *viewer) {
    return !viewer->anonymous &&
           pid_namespace_from_inode(viewer->pid_namespace) == profile->scope.pid_namespace;
}

static int copy_row(void *userdata, const Row *row) {
    return row_set_add(userdata, &row->key, row, SCALE_PLUS) ? 0 : -ENOMEM;
}

int profile_set_mark(Profile *profile, uid_t user, const char *name, Error *error) {
    CLEANUP(snapshot_freep) Snapshot *snapshot = NULL;

    int r = marks_check(&profile->marks, user, name, error);
    if (r < 0)
        return r;
    r = profile_update(profile);
    if (r == 0)
        r = snapshot_new(&profile->ledger.rows, profile->arena, profile_lost(profile), true, &snapshot);
    if (r == 0)
        r = breakdown_visit(&profile->breakdown, NULL, copy_row, &snapshot->rows);
    if (r < 0)
        return error_set(error, -r, "no-memory", "cannot copy the profile's sums: %s", strerror(-r));
    marks_set(&profile->marks, user, name, TAKE_PTR(snapshot));
    return 0;
}

int profile_delete_mark(Profile *profile, uid_t user, const char *name, Error *error) {
    return marks_delete(&profile->marks, user, name, error);
}
