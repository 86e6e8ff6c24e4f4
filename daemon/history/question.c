#include "daemon/history/question.h"

#include "daemon/report/build.h"
#include "daemon/report/filter.h"

/* Steps are too coarse for less, so the profile's own recent snapshots answer what they can. */
#define SHORT_MS (3 * STEP_MS)

typedef enum BoundKind {
    BOUND_NONE,
    BOUND_LIVE_MARK,
    BOUND_DURATION,
    BOUND_TIME, /* a mark from before the profile's start, too */
} BoundKind;

typedef struct Bound {
    BoundKind kind;
    int64_t ms; /* the time, or a duration's length */
} Bound;

KeyMask question_keys(const Question *question) {
    return key_list_mask(&question->query.by) | filter_keys(&question->query);
}

unsigned question_row_sections(const Question *question) {
    return SECTION_BIT(SECTION_SYSCALLS) |
           (question_keys(question) & ~KEY_BIT(KEY_SYSCALL) ? SECTION_BIT(SECTION_CALLERS) : 0);
}

unsigned question_sections(const Question *question) {
    return question_row_sections(question) | SECTION_BIT(SECTION_FACTS) |
           (question_keys(question) == KEY_BIT(KEY_SYSCALL) ? SECTION_BIT(SECTION_HISTOGRAMS) : 0) |
           (question->query.stacks ? SECTION_BIT(SECTION_STACKS) : 0);
}

void question_done(Question *question) {
    string_list_done(&question->query.cgroups);
    source_done(&question->source);
    step_done(&question->open);
}

/* A date alone could also name a mark. */
static int parse_bound(const Profile *profile, uid_t user, const char *text, int64_t now_ms, int64_t after_ms,
                       Bound *ret, Error *error) {
    const Mark *mark = NULL;
    uint64_t ns;

    *ret = (Bound){text ? BOUND_TIME : BOUND_NONE, 0};
    if (!text)
        return 0;
    if (parse_duration(text, &ns, NULL) == 0) {
        *ret = (Bound){BOUND_DURATION, (int64_t)(ns / NS_PER_MS)};
        return 0;
    }
    if (wall_time_is_meant(text))
        return wall_time_parse(text, now_ms, after_ms, &ret->ms, error);
    const int r = marks_find(&profile->marks, user, text, &mark, error);
    if (r == 0)
        *ret = (Bound){mark->snapshot ? BOUND_LIVE_MARK : BOUND_TIME, mark->time_ms};
    return r == 0 || wall_time_parse(text, now_ms, after_ms, &ret->ms, NULL) == 0 ? 0 : r;
}

static KeyMask keys_lacking(const ReportQuery *query) {
    return ((key_list_mask(&query->by) | filter_keys(query)) & ~HISTORY_KEYS) |
           (query->thread_totals ? KEY_BIT(KEY_THREAD) : 0);
}

static bool profile_can_answer(const Profile *profile, const ReportQuery *query, Bound since, Bound until) {
    const int64_t age_ms = (int64_t)((monotonic_ns() - profile->start.monotonic_ns) / NS_PER_MS);
    const bool wants_more = ((key_list_mask(&query->by) | filter_keys(query)) & ~KEY_BIT(KEY_SYSCALL)) ||
                            query->thread_totals || query->histograms || query->stacks ||
                            (query->sort && strstr(query->sort, "p99")) ||
                            (query->sort && strstr(query->sort, "p50"));

    if (until.kind > BOUND_LIVE_MARK || since.kind == BOUND_TIME)
        return false;
    if (since.kind != BOUND_DURATION || !profile->spec.configured)
        return true;
    return since.ms < MIN(age_ms, SHORT_MS) && until.kind == BOUND_NONE && !wants_more;
}

static int check_possible(const Profile *profile, const ReportQuery *query, Error *error) {
    if (!profile->spec.configured)
        return error_set(
            error, EINVAL, "bad-parameter",
            "profile '%s' has no history, since it is not in the configuration. Ask since a mark or "
            "a duration",
            profile->spec.name);
    if (!profile->recorder)
        return error_set(error, EAGAIN, "no-resources", "history could not be started. See the daemon's log");
    FOR_EACH_KEY(key, keys_lacking(query))
        return error_set(
            error, EINVAL, "bad-parameter",
            "history has syscall, comm, cgroup, container and result, but not %s. Set a mark with "
            "'pmusys mark', and ask since that",
            key_name(key));
    if (query->stacks && filter_keys(query))
        return error_set(
            error, EINVAL, "bad-parameter",
            "history has stacks by syscall, not by caller. Leave the filter out, or set a mark with "
            "'pmusys mark' and ask since that");
    return 0;
}

static void choose_keys(const Profile *profile, Question *question) {
    KeyList *by = &question->query.by;
    const KeyMask visible =
        profile->keys & ~(question->query.viewer.anonymous ? keys_with(KEY_IS_PRIVATE) : 0);

    if (by->count > 0)
        return;
    key_list_add(by, KEY_SYSCALL);
    FOR_EACH_KEY(
        key, question->versus == VERSUS_PREVIOUS ? visible & (KEY_BIT(KEY_COMM) | KEY_BIT(KEY_CONTAINER)) : 0)
        key_list_add(by, key);
}

static int event_of_column(const Columns *columns, unsigned column) {
    int event = 0;
    while (columns_of_event(columns, (size_t)event) != (int)column)
        event++;
    return event;
}

/* The running profile refuses what it would refuse of its live totals. The filters may name what is gone. */
static int follow_profile(Profile *profile, const ReportQuery *asked, Question *question, Error *error) {
    ReportQuery bare = {.syscalls = asked->syscalls,
                        .events = asked->events,
                        .sort = asked->sort,
                        .stack_event = asked->stack_event,
                        .stacks = asked->stacks};

    FOR_EACH_KEY(key, question_keys(question) | filter_keys(asked))
        key_list_add(&bare.by, key);
    int r = report_check(profile, &bare, question->chosen, error);
    for (size_t i = 0; r == 0 && i < asked->cgroups.count; i++) {
        AUTO_FREE char *path = NULL;
        r = cgroups_normalize(profile->engine->cgroups, asked->cgroups.items[i], &path, error);
        if (r == 0 && string_list_add(&question->query.cgroups, path) < 0)
            r = error_no_memory(error);
    }

    question->ratios = profile->columns.ratios;
    for (Ratio *ratio = question->ratios.items; ratio < question->ratios.items + question->ratios.count;
         ratio++) {
        ratio->numerator = (unsigned)event_of_column(&profile->columns, ratio->numerator);
        ratio->denominator = (unsigned)event_of_column(&profile->columns, ratio->denominator);
    }
    return r;
}

/* A duration goes back from now, or as `since`, from a mark that is `until`. */
static int set_window(Question *question, Bound since, Bound until, int64_t now_ms, Error *error) {
    const ReportQuery *query = &question->query;
    const bool ends_at_mark =
        until.kind != BOUND_NONE && until.kind != BOUND_DURATION && !wall_time_is_meant(query->until);
    const int64_t to_ms = until.kind == BOUND_NONE       ? now_ms
                          : until.kind == BOUND_DURATION ? now_ms - until.ms
                                                         : until.ms;

    question->from_ms =
        since.kind == BOUND_DURATION ? MAX((ends_at_mark ? to_ms : now_ms) - since.ms, 0) : since.ms;
    question->to_ms = to_ms >= now_ms && !ends_at_mark ? TIME_MS_MAX : MAX(to_ms, 0);
    if (question->from_ms > now_ms + SECOND_MS)
        return error_set(error, EINVAL, "bad-parameter", "since=%.100s is in the future", query->since);
    if (question->from_ms > to_ms && query->until)
        return error_set(error, EINVAL, "bad-parameter", "since=%.100s is later than until=%.100s",
                         query->since ?: "1970", query->until);
    return 0;
}

int question_init(Question *question, Profile *profile, const ReportQuery *query, Versus versus, bool always,
                  Error *error) {
    const int64_t now_ms = wall_time_now();
    Bound since = {0};
    Bound until = {0};

    *question = (Question){
        .query = *query, .versus = versus, .shows_who = profile_shares_pids(profile, &query->viewer)};
    question->query.cgroups = (StringList){0};
    int r = parse_bound(profile, query->viewer.uid, query->since, now_ms, 0, &since, error);
    if (r == 0)
        r = parse_bound(profile, query->viewer.uid, query->until, now_ms,
                        since.kind == BOUND_DURATION ? 0 : since.ms, &until, error);
    if (r < 0 || (!always && versus == VERSUS_NONE && profile_can_answer(profile, query, since, until)))
        return r;
    if (versus == VERSUS_PREVIOUS && since.kind == BOUND_NONE)
        return error_set(error, EINVAL, "bad-parameter",
                         "to compare with the window before, say when this one begins, such as --since 5m");

    choose_keys(profile, question);
    return check_possible(profile, query, error)
               ?: set_window(question, since, until, now_ms, error) ?: follow_profile(profile, query, question, error) ?: 1;
}
