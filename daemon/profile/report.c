/* Building a report: the steps, in their order. */

#include <math.h>

#include "daemon/bpf/sites.h"
#include "daemon/profile/build.h"
#include "daemon/profile/heap.h"

#define LINES_WORTH_TRIMMING 4096

static void build_done(Build *build) {
    span_done(&build->span);
}

static KeyMask filter_keys(const ReportQuery *query) {
    return (query->tids.count > 0 ? KEY_BIT(KEY_THREAD) : 0) |
           (query->pids.count > 0 ? KEY_BIT(KEY_PROCESS) : 0) |
           (query->comms.count > 0 ? KEY_BIT(KEY_COMM) : 0) |
           (query->cgroups.count > 0 ? KEY_BIT(KEY_CGROUP) : 0) |
           (query->cpus.count > 0 ? KEY_BIT(KEY_CPU) : 0);
}

static int check_keys(const Build *build, Error *error) {
    const ProfileSpec *spec = &build->profile->spec;
    const KeyMask needed = (key_list_mask(&build->query->by) | build->filters |
                            (build->query->thread_totals ? KEY_BIT(KEY_THREAD) : 0)) &
                           ~KEY_BIT(KEY_SYSCALL);

    for (Key key = 0; key < KEY_COUNT; key++)
        if (needed & ~spec_keys(spec) & KEY_BIT(key))
            return error_set(error, EINVAL, "key-not-recorded",
                             "profile '%s' does not record %s. Add it to %s, or use 'pmusys stat --by %s'",
                             spec->name, key_name(key),
                             spec->configured ? "By= in its configuration" : "\"by\" when making it",
                             key_name(key));
    if (needed && build->span.wanted_ns > 0 && build->span.since)
        return error_set(
            error, EINVAL, "bad-parameter",
            "history has only the sums by syscall, so a duration goes with no other key and no filter. "
            "Set a mark with 'pmusys mark', and ask since that");
    return 0;
}

bool build_needs_finer(const Build *build, unsigned slot) {
    const Report *report = build->report;

    if (build->filters || slot == SLOT_QUANTUM)
        return build->filters;
    if (slot < SYSCALL_SLOTS)
        return report->rows.keys != KEY_BIT(KEY_SYSCALL);
    return (report->regions.keys & KEYS_WHO) ||
           (report->regions.keys && report->kernel_regions >> (slot - SLOT_REGION) & 1);
}

static void describe(const Build *build, Report *report) {
    const Profile *profile = build->profile;
    const ReportQuery *query = build->query;
    char measure[sizeof(report->measure)];

    memcpy(report->profile, profile->spec.name, sizeof(report->profile));
    memcpy(report->instance, profile->instance, sizeof(report->instance));
    snprintf(report->measure, sizeof(report->measure), "%s", profile_measure_text(profile, measure));
    memcpy(report->spares, probe_config(profile->engine->probe)->spares, sizeof(report->spares));
    report->host = profile->engine->host;
    report->start_ns = build->span.from.realtime_ns;
    report->seconds = ns_to_seconds(build->span.to.monotonic_ns - build->span.from.monotonic_ns);
    report->lost = build->span.lost;
    report->by = query->by.count > 0 ? query->by : (KeyList){.items = {KEY_SYSCALL}, .count = 1};
    report->has_threads = query->thread_totals;
    report->has_regions = profile->spec.regions.count > 0;

    for (size_t i = 0; i < profile->spec.regions.count; i++) {
        const unsigned number = attachment_slot(profile->attachments[i]) - SLOT_REGION;
        memcpy(report->region_names[number], profile->regions[i].name, sizeof(report->region_names[number]));
        report->kernel_regions |= (uint32_t)(profile->regions[i].kind == REGION_KERNEL) << number;
    }

    const Sheet empty = {.rows.columns = profile->columns.count};
    report->rows = report->regions = report->threads = report->totals = report->whole = empty;
    report->rows.keys = key_list_mask(&report->by);
    /* A kernel region is split by syscall only on request, and not where there is only history. */
    report->regions.keys = key_list_mask(&query->by) & (KEYS_WHO | KEY_BIT(KEY_SYSCALL));
    if (build->span.since && !build->span.since->is_whole)
        report->regions.keys = 0;
    report->threads.keys = KEY_BIT(KEY_THREAD);
}

static int describe_scope(const Build *build, Report *report) {
    const Profile *profile = build->profile;
    Buffer scope = {0};

    scope_describe(&profile->scope, profile_shares_pids(profile, &build->query->viewer), &scope);
    report->scope = buffer_take(&scope);
    report->syscalls = profile->spec.syscalls ? strdup(syscall_set_text(profile->spec.syscalls)) : NULL;
    return report->scope && (report->syscalls || !profile->spec.syscalls) ? 0 : -ENOMEM;
}

static void choose_slots(Build *build) {
    const __u64 *spares = build->report->spares;

    FOR_EACH_ROW(row, &build->span.slots) {
        const unsigned slot = row->key.slot;
        build->wanted[slot] =
            slot >= SYSCALL_SLOTS || (slot_is_in(spares, slot, build->profile->spec.syscalls) &&
                                      slot_is_in(spares, slot, build->query->syscalls));
    }
}

static bool has_line_for(const Sheet *sheet, unsigned slot) {
    for (size_t i = 0; i < sheet->count; i++)
        if (sheet->lines[i].row->key.slot == slot)
            return true;
    return false;
}

static int add_empty_line(const Build *build, Sheet *sheet, unsigned slot) {
    Line *line = sheet_line(sheet, &(RowKey){.slot = slot});
    if (!line)
        return -ENOMEM;
    line->has_errnos = true;
    line->has_bytes = probe_config(build->profile->engine->probe)->rules[slot].flags & RULE_BYTES;
    return 0;
}

/* A call that was named has a row even if it was never made: of the first ABI that has the call. */
static int add_named_calls(const Build *build, Error *error) {
    const SyscallSet *measured = build->profile->spec.syscalls;
    const SyscallSet *asked = build->query->syscalls;
    Report *report = build->report;

    for (unsigned slot = 0; (measured || asked) && slot < SLOT_OTHER; slot++) {
        const SlotCall call = slot_call(report->spares, slot);
        if (!call.is_one_call || !slot_is_in(report->spares, slot, asked))
            continue;
        const bool is_asked = asked && syscall_set_names(asked, call.abi, call.number);
        if (!is_asked && !(measured && syscall_set_names(measured, call.abi, call.number)))
            continue;

        SyscallLabel label;
        const char *name = slot_name(report->spares, slot, &label);
        if (!slot_is_in(report->spares, slot, measured))
            return error_set(error, EINVAL, "bad-parameter", "profile '%s' does not measure %s, only %.400s",
                             report->profile, name, report->syscalls);
        size_t abi = 0;
        while (abi < host_abi_count() && syscall_number(host_abi(abi), name) < 0)
            abi++;
        if (report->rows.keys == KEY_BIT(KEY_SYSCALL) && call.abi == host_abi(abi % host_abi_count()) &&
            add_empty_line(build, &report->rows, slot) < 0)
            return error_no_memory(error);
    }
    return 0;
}

static int add_idle_regions(const Build *build) {
    const Profile *profile = build->profile;
    Sheet *sheet = &build->report->regions;

    for (size_t i = 0; i < profile->spec.regions.count && !(sheet->keys & KEYS_WHO); i++) {
        const unsigned slot = attachment_slot(profile->attachments[i]);
        if (!has_line_for(sheet, slot) && add_empty_line(build, sheet, slot) < 0)
            return -ENOMEM;
    }
    return 0;
}

/* For the rows that a poller subtracts, and that metrics are made of. */
static int hold_totals(const Build *build) {
    Sheet *sheet = &build->report->rows;
    const KeyMask others = sheet->keys & ~KEY_BIT(KEY_CGROUP);
    if (build->span.since || build->span.until || build->filters || others != KEY_BIT(KEY_SYSCALL))
        return 0;

    for (size_t i = 0; i < sheet->count; i++) {
        Line *line = &sheet->lines[i];
        Level *level =
            high_water_at(&build->profile->high_water, &line->row->key, build->span.to.monotonic_ns);
        if (!level || (!line->extras && line_add_extras(line, sheet->rows.columns) < 0))
            return -ENOMEM;
        line->row->count.calls = level_raise(&level->calls, line->row->count.calls);
        line->row->count.errors = level_raise(&level->errors, line->row->count.errors);
        for (unsigned column = 0; column < sheet->rows.columns; column++) {
            Extra *extra = &line->extras[column];
            extra->total = level_raise(&level->totals[column], extra->total);
            extra->raw_total = level_raise(&level->raw_totals[column], extra->raw_total);
        }
    }
    return 0;
}

static int add_totals(Report *report) {
    const unsigned columns = report->rows.rows.columns;

    Line *totals = sheet_line(&report->totals, &(RowKey){0});
    if (!totals || line_add_extras(totals, columns) < 0 || !sheet_line(&report->whole, &(RowKey){0}))
        return -ENOMEM;
    for (size_t i = 0; i < report->rows.count; i++) {
        const Line *line = &report->rows.lines[i];
        row_add(totals->row, line->row, columns, SCALE_PLUS);
        totals->estimated |= line->estimated;
        totals->has_bytes |= line->has_bytes;
        for (unsigned column = 0; column < columns; column++) {
            const Value value = line_value(line, column);
            totals->extras[column].total += value.present ? value.total : 0;
            totals->extras[column].raw_total += value.present ? value.raw_total : 0;
        }
    }
    return 0;
}

static int fill(Build *build, Error *error) {
    Report *report = build->report;

    choose_slots(build);
    int r = build_slot_lines(build) < 0 ? error_no_memory(error) : build_finer_lines(build, error);
    if (r < 0)
        return r;
    sheet_prune(&report->rows);
    sheet_prune(&report->regions);
    sheet_prune(&report->threads);
    if (hold_totals(build) < 0 || build_distributions(build, &report->rows) < 0 ||
        build_distributions(build, &report->regions) < 0 || add_idle_regions(build) < 0)
        return error_no_memory(error);
    r = add_named_calls(build, error);
    if (r < 0)
        return r;
    return add_totals(report) < 0 ? error_no_memory(error) : build_order(build, error);
}

int report_build(Profile *profile, const ReportQuery *query, Report **ret, Error *error) {
    CLEANUP(report_freep) Report *report = calloc(1, sizeof(Report));
    CLEANUP(build_done)
    Build build = {.profile = profile, .query = query, .report = report, .filters = filter_keys(query)};
    if (!report)
        return error_no_memory(error);

    int r = span_init(&build.span, profile, query, error);
    if (r == 0)
        r = check_keys(&build, error);
    if (r < 0)
        return r;
    describe(&build, report);
    r = build_events(&build, error);
    if (r == 0)
        r = fill(&build, error);
    if (r == 0)
        r = build_net(&build, error);
    if (r < 0)
        return r;
    if (describe_scope(&build, report) < 0 || build_remarks(&build) < 0)
        return error_no_memory(error);

    if (query->limit > 0) {
        report->rows_omitted = report->rows.count - MIN(report->rows.count, query->limit);
        sheet_truncate(&report->rows, query->limit);
    }
    *ret = TAKE_PTR(report);
    return 0;
}

void report_free(Report *report) {
    const size_t lines = report->rows.count + report->rows_omitted + report->threads.count;

    sheet_done(&report->rows);
    sheet_done(&report->regions);
    sheet_done(&report->threads);
    sheet_done(&report->totals);
    sheet_done(&report->whole);
    string_list_done(&report->texts);
    string_list_done(&report->warnings);
    string_list_done(&report->notes);
    free(report->scope);
    free(report->syscalls);
    free(report);
    if (lines >= LINES_WORTH_TRIMMING)
        heap_note_freed();
}

size_t report_events(const Report *report, const ReportEvent **ret) {
    *ret = report->events;
    return report->n_events;
}

ReportLost report_lost(const Report *report) {
    return report->lost;
}

size_t report_row_count(const Report *report) {
    return report->rows.count;
}

ReportLine report_line(Report *report, size_t index) {
    const Line *line = &report->rows.lines[index];
    const Row *row = line->row;
    ReportLine ret = {.calls = (uint64_t)llround(MAX(row->count.calls, 0)),
                      .errors = (uint64_t)llround(MAX(row->count.errors, 0))};

    if (report->rows.keys & KEY_BIT(KEY_SYSCALL)) {
        ret.syscall = slot_name(report->spares, row->key.slot, &report->label);
        ret.abi = abi_name(slot_call(report->spares, row->key.slot).abi);
    }
    if (report->rows.keys & KEY_BIT(KEY_CGROUP))
        ret.cgroup = line->cgroup ? line->cgroup : "(other)";
    for (size_t event = 0; event < report->n_events; event++)
        ret.totals[event] = report_value(report, line, event).total;
    return ret;
}
