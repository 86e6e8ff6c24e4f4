#include "daemon/profile/profile.h"

#include <inttypes.h>
#include <sys/random.h>
#include <syslog.h>

#include "daemon/bpf/settings.h"
#include "daemon/bpf/tasks.h"
#include "daemon/store/sweep.h"
#include "daemon/store/timer-rows.h"

/* However many poll a configured profile, its CPUs are interrupted no more often than this. */
#define FLUSH_NS (100 * NS_PER_MS)
#define HIGH_WATER_NS (3600 * NS_PER_SECOND)
#define STACKS_MAX 8192
#define STACKS_MAX_FOR_ROOT 65536

static int resolve_regions(Profile *profile, Error *error) {
    const ProfileSpec *spec = &profile->spec;
    const StringList *texts = &spec->regions;
    const bool sees_targets = !spec->from_exec && spec->pid_namespace == 0;
    const IdList *targets = !sees_targets ? &(IdList){0} : spec->pids.count > 0 ? &spec->pids : &spec->tids;

    profile->regions = calloc(texts->count + 1, sizeof(Region));
    if (!profile->regions)
        return error_no_memory(error);
    for (size_t i = 0; i < texts->count; i++) {
        const int r = region_resolve(texts->items[i], targets, &profile->regions[i], error);
        if (r < 0)
            return r;
        profile->n_regions++;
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
    profile->keys = profile_counts_calls(profile) ? keys_recorded(spec->keys) : timer_rows_keys(spec->keys);

    int r = profile_spec_check(spec, error);
    if (r >= 0)
        r = columns_init(&profile->columns, engine, &profile->spec, error);
    if (r >= 0)
        r = scope_init(&profile->scope, engine, &profile->spec, error);
    if (r >= 0)
        r = resolve_regions(profile, error);
    if (r >= 0 && profile_counts_calls(profile))
        r = stack_event_parse(spec->stack_event, &profile->sampling.event, error);
    if (r < 0)
        return r;
    FOR_EACH_KEY(key, profile->keys & keys_with(KEY_IS_DESCRIPTOR))
        if (!probe_can_read_kernel(engine->probe))
            return error_set(error, EPERM, "not-permitted",
                             "under kernel lockdown the probe cannot record %s", key_name(key));
    *ret = TAKE_PTR(profile);
    return 0;
}

static int make_storage(Profile *profile, Error *error) {
    const ProfileSpec *spec = &profile->spec;

    profile->totals.rows.columns = profile->columns.count;
    profile->totals.is_sampled = spec->measure != MEASURE_ALL;
    if (spec->measure == MEASURE_AUTO) {
        profile->demands = calloc(SITES, sizeof(Demand));
        if (!profile->demands)
            return error_no_memory(error);
    }
    int r =
        stats_map_new(profile->engine->probe, profile->bit, profile->columns.count, &profile->stats, error);
    if (r < 0)
        return r;

    const KeyMask keys = profile->keys;
    Breakdown *breakdown = &profile->breakdown;
    *breakdown = (Breakdown){
        .cgroups = profile->engine->cgroups,
        .stats = profile->stats,
        .partners = profile->columns.partners,
        .max_rows = spec->max_rows,
        .has_threads = keys & KEY_BIT(KEY_PROCESS),
        .is_permanent = spec->configured,
        .rows.columns = profile->columns.count,
    };
    /* A kernel region's rows hold the syscall that it ran in. */
    if (keys == KEY_BIT(KEY_SYSCALL) && spec->regions.count == 0)
        return 0;
    if (keys & KEY_BIT(KEY_CGROUP))
        cgroups_start(profile->engine->cgroups);
    sweep_start(breakdown);
    if (!profile_counts_calls(profile))
        return 0;
    return row_table_new(profile->engine->probe, profile->bit, breakdown_capacity(breakdown),
                         &breakdown->table, error);
}

static int start_sampling(Profile *profile, Error *error) {
    const ProfileSpec *spec = &profile->spec;
    Sampling *sampling = &profile->sampling;

    sampling->profile = profile->bit;
    sampling->stats = profile->stats;
    sampling->cpus = &spec->cpus;
    sampling->frequency = spec->frequency;
    sampling->is_restricted = spec->restricted;
    sampling->event.leaves_spare = spec->restricted || sampling->event.is_optional;
    sampling->table.limit = spec->configured || spec->restricted ? STACKS_MAX : STACKS_MAX_FOR_ROOT;
    sampling->table.has_callers = profile->keys & keys_with(KEY_IS_CALLER);
    if (!profile_counts_calls(profile))
        sampling->rows =
            (TimerRows){&profile->totals.rows, sampling->table.has_callers ? &profile->breakdown.rows : NULL};
    return sampling_start(sampling, profile->engine->sampler, error);
}

int profile_start(Profile *profile, Error *error) {
    const ProfileSpec *spec = &profile->spec;
    Probe *probe = profile->engine->probe;
    uint64_t random = realtime_ns();

    if (getrandom(&random, sizeof(random), GRND_INSECURE) < 0)
        random ^= (uint64_t)getpid() << 32;
    snprintf(profile->instance, sizeof(profile->instance), "%016" PRIx64, random);
    profile->bit = settings_claim(probe);

    int r = make_storage(profile, error);
    for (size_t i = 0; r == 0 && i < spec->regions.count; i++)
        r = attachment_new(probe, profile->bit, &profile->regions[i], &profile->attachments[i], error);
    if (r == 0)
        r = start_sampling(profile, error);
    if (r == 0)
        r = scope_install(&profile->scope, profile->bit, error);
    if (r < 0)
        return r;

    columns_configure(&profile->columns, profile->bit);
    profile->start = moment_now();
    profile->misses_at_start = probe_misses(probe);
    profile->work_at_start = probe_work(probe);
    settings_start(
        probe, profile->bit,
        &(Recording){spec->syscalls, spec->measure, profile->breakdown.table != NULL, profile->keys});
    columns_watch(&profile->columns, spec->configured);
    return 0;
}

static void stop(Profile *profile) {
    settings_stop(profile->engine->probe, profile->bit);
    scope_remove(&profile->scope, profile->bit);
    for (size_t i = 0; i < ARRAY_SIZE(profile->attachments) && profile->attachments[i]; i++)
        attachment_free(profile->attachments[i]);
    breakdown_done(&profile->breakdown);
    stats_map_free(profile->stats);
}

static void finish_reading(Profile *profile) {
    if (profile->reader)
        job_finish(profile->reader);
}

void profile_free(Profile *profile) {
    finish_reading(profile);
    if (profile->recorder)
        profile->end_recorder(profile->recorder);
    sampling_done(&profile->sampling);
    if (profile->stats)
        stop(profile);
    for (size_t i = 0; i < profile->n_regions; i++)
        region_done(&profile->regions[i]);
    free(profile->regions);
    free(profile->demands);
    high_water_done(&profile->high_water);
    marks_done(&profile->marks);
    recent_done(&profile->recent);
    totals_done(&profile->totals);
    columns_done(&profile->columns);
    scope_done(&profile->scope);
    profile_spec_done(&profile->spec);
    free(profile);
}

int profile_read(Profile *profile, TotalsPart part) {
    return totals_update(&profile->totals, profile->stats, part);
}

int profile_update(Profile *profile) {
    const uint64_t now = monotonic_ns();

    if (profile_counts_calls(profile) &&
        (!profile->spec.configured || now - profile->flushed_ns >= FLUSH_NS)) {
        probe_flush(profile->engine->probe, profile->bit, false);
        profile->flushed_ns = now;
    }
    sampler_read(profile->engine->sampler);
    const int r = profile_read(profile, TOTALS_ALL);
    columns_note_sums(&profile->columns, &profile->totals.rows);
    for (size_t i = 0; i < profile->n_regions; i++)
        region_guard_check(&profile->guards[i], &profile->regions[i], profile->attachments[i],
                           &profile->totals.rows, &profile->engine->calibration);
    return r;
}

void profile_sweep_if_needed(Profile *profile) {
    const int r = profile->reader ? 0 : sweep_if_needed(&profile->breakdown, &profile->marks);
    if (r < 0)
        engine_notice(profile->engine, LOG_WARNING, "profile %s: cannot make room for new rows: %s",
                      profile->spec.name, strerror(-r));
}

int profile_take_snapshot(Profile *profile, SnapshotKind kind, Snapshot **ret) {
    static const unsigned details[] = {
        [SNAPSHOT_SUMS] = 1, [SNAPSHOT_STEP] = DETAIL_CALLER, [SNAPSHOT_MARK] = DETAILS};
    CLEANUP(snapshot_freep) Snapshot *snapshot = NULL;

    int r = profile_update(profile);
    if (r == 0)
        r = snapshot_new(&profile->totals.rows, profile->stats, profile_losses(profile),
                         kind != SNAPSHOT_SUMS, &snapshot);
    if (r == 0)
        r = stack_snapshot_take(&profile->sampling.table, details[kind], &snapshot->stacks);
    if (r == 0)
        *ret = TAKE_PTR(snapshot);
    return r;
}

void profile_tick(Profile *profile) {
    const uint64_t now = monotonic_ns();
    Snapshot *snapshot;

    if (profile_take_snapshot(profile, SNAPSHOT_SUMS, &snapshot) == 0)
        recent_add(&profile->recent, snapshot, profile->recorder ? RECENT_NS_WITH_HISTORY : RECENT_NS);
    scope_follow_cgroups(&profile->scope, profile->bit);
    profile_sweep_if_needed(profile);
    if (now > HIGH_WATER_NS)
        high_water_prune(&profile->high_water, 0, now - HIGH_WATER_NS);
}

Losses profile_losses(const Profile *profile) {
    const ProfileStats stats = stats_map_profile(profile->stats);
    Losses losses = {.table_full = stats.table_full,
                     .probe_misses = profile_counts_calls(profile)
                                         ? probe_misses(profile->engine->probe) - profile->misses_at_start
                                         : 0};

    memcpy(losses.unpaired, stats.lost, sizeof(losses.unpaired));
    return losses;
}

static void add_warnings(const Profile *profile, Report *report) {
    if (scope_is_targeted(&profile->scope) && stats_map_profile(profile->stats).saw_seccomp)
        report_add_text(report, &report->warnings,
                        "A target has a seccomp filter. Its cost is outside the window, and in no row; "
                        "the region kernel:__seccomp_filter measures it.");
    for (size_t i = 0; i < profile->n_regions; i++)
        region_guard_warn(&profile->guards[i], &profile->regions[i], report);
    if (!profile_counts_calls(profile) && sampling_skips_cpus(&profile->sampling))
        report_add_text(report, &report->warnings,
                        "The time on nohz_full CPUs is left out: only root's 'pmusys stat' samples those.");
    scope_add_warnings(&profile->scope, report);
}

void profile_describe(const Profile *profile, bool shows_who, Report *report) {
    const ProfileSpec *spec = &profile->spec;
    CLEANUP(buffer_done) Buffer scope = {0};
    char period[12];

    snprintf(period, sizeof(period), "%" PRIu32, spec->measure);
    scope_describe(&profile->scope, shows_who, &scope);
    report->out_of_memory |= scope.failed;
    report->profile = report_keep(report, spec->name);
    report->instance = report_keep(report, profile->instance);
    report->scope = report_keep(report, buffer_text(&scope));
    report->syscalls = spec->syscalls ? report_keep(report, syscall_set_text(spec->syscalls)) : NULL;
    report->measure = spec->measure == MEASURE_AUTO   ? "auto"
                      : spec->measure == MEASURE_ALL  ? "all"
                      : spec->measure == MEASURE_NONE ? "none"
                                                      : report_keep(report, period);
    columns_describe(&profile->columns, report);
    add_warnings(profile, report);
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
    finish_reading(profile);
    r = profile_take_snapshot(profile, SNAPSHOT_MARK, &snapshot);
    if (r == 0)
        r = breakdown_visit(&profile->breakdown, copy_row, &snapshot->rows);
    if (r < 0)
        return error_set(error, -r, "no-memory", "cannot copy the profile's sums: %s", strerror(-r));
    marks_set(&profile->marks, user, name, TAKE_PTR(snapshot));
    return 0;
}

int profile_delete_mark(Profile *profile, uid_t user, const char *name, Error *error) {
    finish_reading(profile);
    return marks_delete(&profile->marks, user, name, error);
}
