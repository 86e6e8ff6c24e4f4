#include "daemon/report/build.h"

#include <math.h>

#include "daemon/bpf/sites.h"
#include "daemon/report/estimate.h"
#include "daemon/report/steps.h"
#include "daemon/store/timer-rows.h"
#include "lib/report/sort.h"
#include "lib/util/text.h"

void build_done(Build *build) {
    time_range_done(&build->range);
    filter_done(&build->filter);
    for (SiteKind kind = 0; kind < SITE_KINDS; kind++)
        table_clear(&build->tables[kind]);
    table_clear(&build->threads);
}

static int check_keys(const Build *build, Error *error) {
    const ProfileSpec *spec = &build->profile->spec;
    const KeyMask needed = (key_list_mask(&build->query->by) | build->filters |
                            (build->query->thread_totals ? KEY_BIT(KEY_THREAD) : 0)) &
                           ~KEY_BIT(KEY_SYSCALL);

    FOR_EACH_KEY(key, profile_counts_calls(build->profile) ? 0 : needed & ~timer_rows_keys(needed))
        return error_set(error, EINVAL, "key-not-recorded",
                         "profile '%s' has Measure=none, which does not record %s. Use 'pmusys stat --by %s'",
                         spec->name, key_name(key), key_name(key));
    FOR_EACH_KEY(key, needed & ~build->profile->keys)
        return error_set(error, EINVAL, "key-not-recorded",
                         "profile '%s' does not record %s. Add it to %s, or use 'pmusys stat --by %s'",
                         spec->name, key_name(key),
                         spec->configured ? "By= in its configuration" : "\"by\" when making it",
                         key_name(key));
    if (needed && build->range.since && !build->range.since->is_whole)
        return error_set(
            error, EINVAL, "bad-parameter",
            "a client's profile has no history, so a duration goes with no other key and no filter. "
            "Set a mark with 'pmusys mark', and ask since that");
    return 0;
}

/* An event's name may have commas in it, so the list is taken apart by the names that there are. The
 * times are always chosen. */
static int choose_events(const Columns *columns, const char *text, bool chosen[REPORT_EVENTS_MAX],
                         Error *error) {
    const bool all = !text || strcmp(text, "auto") == 0;

    for (size_t event = 0; event < columns_event_count(columns); event++)
        chosen[event] = all || event >= columns->events.count;
    while (!all && *(text += strspn(text, LIST_SEPARATORS))) {
        size_t event = 0;
        for (; event < columns_event_count(columns); event++) {
            const char *rest = text_after_prefix(text, columns_event_name(columns, event));
            if (rest && strchr(LIST_SEPARATORS, *rest))
                break;
        }
        if (event == columns_event_count(columns)) {
            char name[EVENT_TEXT_MAX + 1];
            snprintf(name, sizeof(name), "%.*s", (int)strcspn(text, LIST_SEPARATORS), text);
            return columns_find(columns, name, &event, error);
        }
        chosen[event] = true;
        text += strlen(columns_event_name(columns, event));
    }
    return 0;
}

static void describe(const Build *build, Report *report) {
    const Profile *profile = build->profile;
    const ReportQuery *query = build->query;
    IsoTime start;

    engine_add_warnings(profile->engine, report);
    profile_describe(profile, profile_shares_pids(profile, &query->viewer), report);
    report->host = host_describe(&profile->engine->host);
    report->start = report_keep(report, iso_time(build->range.from.realtime_ns, &start));
    report->seconds = ns_to_seconds(build->range.to.monotonic_ns - build->range.from.monotonic_ns);
    report->by = query->by.count > 0 ? query->by : (KeyList){.items = {KEY_SYSCALL}, .count = 1};
    for (size_t i = 0; i < profile->columns.ratios.count; i++)
        report_ratio(report, profile->columns.ratios.items[i].name);
}

static void plan_tables(Build *build) {
    const Table empty = {.sums.columns = build->profile->columns.count};

    for (SiteKind kind = 0; kind < SITE_KINDS; kind++)
        build->tables[kind] = empty;
    build->threads = empty;
    build->threads.keys = KEY_BIT(KEY_THREAD);
    build->tables[SITE_SYSCALL].keys = key_list_mask(&build->report->by);
    /* A kernel region is split by syscall only on request, and not over a duration. */
    if (!build->range.since || build->range.since->is_whole)
        build->tables[SITE_REGION].keys =
            key_list_mask(&build->query->by) & (keys_with(KEY_IS_CALLER) | KEY_BIT(KEY_SYSCALL));
}

static void plan_sites(Build *build) {
    FOR_EACH_ROW(row, &build->range.sites) {
        if (row->key.flags != 0)
            continue;
        const SiteDescriptor site = site_describe(build->profile->engine->probe, row->key.site);
        const KeyMask keys = build->tables[site.kind].keys;
        Factors *factors = row_is_sampled(row) ? report_allocate(build->report, 1, sizeof(Factors)) : NULL;
        row_complete_drawn(row, build->range.sites.columns);
        if (factors)
            *factors = row_factors(row, build->range.sites.columns);
        build->plans[row->key.site] = (SitePlan){
            .wanted = site.kind != SITE_SYSCALL || (site_is_in(&site, build->profile->spec.syscalls) &&
                                                    site_is_in(&site, build->query->syscalls)),
            .by_key = build->filters || (keys & ~KEY_BIT(KEY_SYSCALL)) || (keys && site.in_kernel),
            .is_sampled = row_is_sampled(row),
            .returns_bytes = site.returns_bytes,
            .has_op = site.has_op,
            .kind = site.kind,
            .factors = factors,
            .histogram_factor = row->sum.weight > 0 ? 1 + row_shortfall(row) / row->sum.weight : 1,
        };
    }
}

static int name_site(Build *build, const SiteDescriptor *site, unsigned number) {
    TableRow *row = table_row(&build->tables[site->kind], &(RowKey){.site = number});
    if (!row)
        return -ENOMEM;
    row->is_named = true;
    row->has_bytes = site->returns_bytes;
    return 0;
}

/* A call that was named has a row even if it was never made: of the first ABI that has the call. */
static int name_calls(Build *build, Error *error) {
    const SyscallSet *measured = build->profile->spec.syscalls;
    const SyscallSet *asked = build->query->syscalls;

    for (unsigned number = 0; (measured || asked) && number < SITES; number++) {
        const SiteDescriptor site = site_describe(build->profile->engine->probe, number);
        if (!site.is_one_call || !site_is_in(&site, asked) ||
            !((asked && syscall_set_names(asked, site.abi, site.number)) ||
              (measured && syscall_set_names(measured, site.abi, site.number))))
            continue;
        if (!site_is_in(&site, measured))
            return error_set(error, EINVAL, "bad-parameter", "profile '%s' does not measure %s, only %.400s",
                             build->profile->spec.name, site.name, syscall_set_text(measured));

        size_t abi = 0;
        while (abi < host_abi_count() && syscall_number(host_abi(abi), site.name) < 0)
            abi++;
        if (build->tables[SITE_SYSCALL].keys == KEY_BIT(KEY_SYSCALL) &&
            site.abi == host_abi(abi % host_abi_count()) && name_site(build, &site, number) < 0)
            return error_no_memory(error);
    }
    return 0;
}

/* So has a region that was never reached. */
static int name_regions(Build *build) {
    const Profile *profile = build->profile;
    const Table *table = &build->tables[SITE_REGION];

    for (size_t i = 0; i < profile->spec.regions.count && !(table->keys & ~KEY_BIT(KEY_SYSCALL)); i++) {
        const unsigned number = attachment_site(profile->attachments[i]);
        const SiteDescriptor site = site_describe(profile->engine->probe, number);
        bool has_passes = false;
        for (const TableRow *row = table->rows; row < table->rows + table->count; row++)
            has_passes |= row->sums->key.site == number && round(row->sums->count.calls) > 0;
        if (!has_passes && name_site(build, &site, number) < 0)
            return -ENOMEM;
    }
    return 0;
}

int build_begin(Build *build, Profile *profile, const ReportQuery *query, Report *report, Error *error) {
    *build = (Build){.profile = profile, .query = query, .report = report, .filters = filter_keys(query)};

    int r = report ? time_range_init(&build->range, profile, query, error) : error_no_memory(error);
    if (r == 0)
        r = check_keys(build, error);
    if (r == 0)
        r = choose_events(&profile->columns, query->events, build->chosen, error);
    if (r == 0)
        r = filter_init(&build->filter, profile, query, error);
    if (r == 0 && query->stacks)
        r = build_choose_stacks(build, error);
    if (r < 0)
        return r;

    describe(build, report);
    plan_tables(build);
    plan_sites(build);
    r = report->out_of_memory ? error_no_memory(error) : name_calls(build, error);
    return r < 0 ? r : report_sort(report, query->sort, error);
}

int report_check(Profile *profile, const ReportQuery *query, bool ret_chosen[REPORT_EVENTS_MAX],
                 Error *error) {
    CLEANUP(report_freep) Report *report = report_new();
    CLEANUP(build_done) Build build;

    const int r = build_begin(&build, profile, query, report, error);
    if (ret_chosen)
        memcpy(ret_chosen, build.chosen, sizeof(build.chosen));
    return r;
}

size_t report_rows_to_add(const Profile *profile, const ReportQuery *query) {
    const Breakdown *breakdown = &profile->breakdown;

    if (!((key_list_mask(&query->by) & ~KEY_BIT(KEY_SYSCALL)) | filter_keys(query)) && !query->thread_totals)
        return 0;
    return breakdown_table_rows(breakdown) + row_set_count(&breakdown->rows);
}

int report_build(Profile *profile, const ReportQuery *query, Report **ret, Error *error) {
    CLEANUP(report_freep) Report *report = report_new();
    CLEANUP(build_done) Build build;

    int r = build_begin(&build, profile, query, report, error);
    if (r == 0)
        r = build_by_site(&build) < 0 ? error_no_memory(error) : build_by_key(&build, error);
    if (r < 0)
        return r;
    report->out_of_memory |= name_regions(&build) < 0;

    build_figures(&build);
    r = report->out_of_memory ? error_no_memory(error) : build_net(&build, error);
    if (r == 0)
        build_account(&build);
    if (r == 0 && query->stacks)
        r = build_stacks(&build, error);
    if (r == 0)
        r = report_sort(report, query->sort, error);
    if (r < 0)
        return r;
    build_remarks(&build);
    report_limit(report, query->limit);
    report_keep_events(report, build.chosen);
    if (report->out_of_memory)
        return error_no_memory(error);
    *ret = TAKE_PTR(report);
    return 0;
}
