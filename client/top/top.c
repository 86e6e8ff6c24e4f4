/* Polls a report, subtracts the one before, and draws. It sets no mark and resets nothing, so it leaves
 * nothing behind in a daemon, however it ends. */
#include <string.h>

#include "client/cmd/command.h"
#include "client/top/columns.h"
#include "client/top/draw.h"
#include "client/top/input.h"
#include "client/top/screen.h"
#include "client/top/source.h"
#include "lib/util/clock.h"

#define INTERVAL_MS 1000
/* Rates need two reports, so the second follows soon. */
#define FIRST_INTERVAL_NS (250 * NS_PER_MS)
#define DETAIL_ROWS 10

typedef struct Top {
    Source source;
    Data data;
    View view;
    uint64_t interval_ns;
    uint64_t due_ns;
    bool has_base; /* the next report can be compared with `data.later` */
} Top;

static void drop(Report **report) {
    report_free(TAKE_PTR(*report));
}

static void top_done(Top *top) {
    usage_list_done(&top->data.usage);
    free(top->data.shown);
    drop(&top->data.earlier);
    drop(&top->data.later);
    drop(&top->data.syscalls);
    drop(&top->data.callers);
    free(top->view.chosen);
    source_done(&top->source);
}

static bool same_events(const Report *a, const Report *b) {
    for (size_t i = 0; i < MIN(a->n_events, b->n_events); i++)
        if (strcmp(a->events[i].name, b->events[i].name) != 0)
            return false;
    return a->n_events == b->n_events;
}

static bool same_instance(const Report *a, const Report *b) {
    return a->instance && b->instance && strcmp(a->instance, b->instance) == 0 && same_events(a, b);
}

static void choose_default_cost(View *view, const Report *report) {
    view->event = (size_t)MAX(report_cost_event(report), 0);
    view->sort = (ColumnId){FIELD_TOTAL, view->event};
}

static int poll_list(Top *top, Error *error) {
    Data *data = &top->data;
    Report *report = NULL;

    const int r = source_fetch(&top->source, &(Question){.by = top->view.key}, &report, error);
    top->due_ns = monotonic_ns() + top->interval_ns;
    if (r < 0)
        return r;

    if (!data->later || !same_events(data->later, report)) {
        choose_default_cost(&top->view, report);
        drop(&data->syscalls);
        drop(&data->callers);
    }
    if (data->later && !same_instance(data->later, report)) {
        data->restart_ns = monotonic_ns();
        top->has_base = false;
    }
    drop(&data->earlier);
    data->earlier = data->later;
    data->later = report;
    data->key = top->view.key;
    if (!top->has_base) {
        drop(&data->earlier);
        top->due_ns = monotonic_ns() + MIN(top->interval_ns, FIRST_INTERVAL_NS);
    }
    top->has_base = true;
    return 0;
}

/* A report of another instance may have other events than the list's. */
static int fetch_part(const Top *top, const Question *question, Report **report, Error *error) {
    drop(report);
    const int r = source_fetch(&top->source, question, report, error);
    if (r == 0 && !same_instance(*report, top->data.later))
        drop(report);
    return r;
}

static void poll_detail(Top *top) {
    Data *data = &top->data;
    const Usage *usage = data_chosen(data, &top->view);
    if (top->view.mode != MODE_DETAIL || !usage || !usage->row)
        return;

    const ReportEvent *event = &data->later->events[top->view.event];
    Question question = {
        .by = KEY_SYSCALL,
        .within = usage->row,
        .within_key = data->key,
        .sort = event->counted ? event->name : "calls",
        .limit = DETAIL_ROWS,
        .histograms = data->key == KEY_SYSCALL,
        .stacks = data->later->account.samples > 0,
    };
    if (fetch_part(top, &question, &data->syscalls, &data->failure) < 0 || data->key != KEY_SYSCALL)
        return;
    question.by = KEY_COMM;
    question.histograms = question.stacks = false;
    fetch_part(top, &question, &data->callers, &data->callers_error);
}

static int rebuild(Top *top) {
    Data *data = &top->data;

    usage_list_done(&data->usage);
    data->n_shown = 0;
    if (data->key == top->view.key && (top->view.totals || data->earlier) &&
        usage_list_build(top->view.totals ? NULL : data->earlier, data->later, data->key, top->view.chosen,
                         &data->usage) < 0)
        return -ENOMEM;
    return rows_arrange(data, &top->view);
}

/* A failure is shown, and the next poll tries again. Only a private daemon never comes back. */
static int update(Top *top, Effect *effect, Error *error) {
    Data *data = &top->data;

    if (*effect == EFFECT_RESTART) {
        top->has_base = false;
        top->due_ns = 0;
    }
    if (!top->view.paused && monotonic_ns() >= top->due_ns) {
        data->failure = (Error){0};
        const int r = poll_list(top, &data->failure);
        if (r < 0 && data->private_daemon && strcmp(data->failure.code, "no-daemon") == 0) {
            *error = data->failure;
            return r;
        }
        top->has_base &= r == 0;
        *effect = r == 0 ? EFFECT_DETAIL : EFFECT_NONE;
    }
    if (rebuild(top) < 0)
        return error_no_memory(error);
    if (*effect == EFFECT_DETAIL)
        poll_detail(top);
    return 0;
}

static int show(Top *top, Error *error) {
    CLEANUP(screen_closep) Screen *screen = NULL;
    int r = screen_open(&screen, error);
    if (r < 0)
        return r;

    for (Effect effect = EFFECT_NONE; effect != EFFECT_QUIT;) {
        r = update(top, &effect, error);
        if (r < 0)
            return r;

        CLEANUP(page_done) Page page = {.width = screen_width(screen)};
        draw_screen(&page, screen_height(screen), &top->data, &top->view);
        if (page.failed)
            return error_no_memory(error);
        screen_show(screen, &page);

        const uint64_t now = monotonic_ns();
        const uint64_t wait_ns = top->view.paused ? top->interval_ns : top->due_ns - MIN(top->due_ns, now);
        effect = input_apply(screen_wait(screen, wait_ns), &top->data, &top->view);
    }
    return 0;
}

static int choose_key(const KeyList *by, Key *ret, Error *error) {
    const Key key = by->count > 0 ? by->items[0] : KEY_SYSCALL;

    if (by->count > 1 || !input_offers_key(key))
        return error_set(error, EINVAL, "usage",
                         "top has rows by one of syscall, process, cgroup, comm, thread or container. For "
                         "other keys, use 'pmusys query -I 1000 --by KEYS'.");
    *ret = key;
    return 0;
}

static int run(const Options *options, Error *error) {
    CLEANUP(top_done)
    Top top = {.interval_ns = (options->interval_ms > 0 ? options->interval_ms : INTERVAL_MS) * NS_PER_MS};

    int r = choose_key(&options->by, &top.view.key, error);
    if (r == 0)
        r = screen_check(error);
    if (r == 0)
        r = source_open(&top.source, options, error);
    if (r == 0)
        r = poll_list(&top, error);
    if (r == 0 && options->sort)
        r = column_parse(top.data.later, options->sort, &top.view.sort, error);
    if (r < 0)
        return r;

    if (top.view.sort.field == FIELD_TOTAL || top.view.sort.field == FIELD_MEAN)
        top.view.event = top.view.sort.event;
    top.data.private_daemon = top.source.connection.private_pid > 0;
    return show(&top, error);
}

const Command command_top = {
    .name = "top",
    .usage = "[OPTION...] [SYSCALL...]",
    .summary = "Show the costliest syscalls, processes or containers, live",
    .details = "It shows a running profile, narrowed by the options. With no daemon it starts a\n"
               "private one, and they say what to measure. Press ? for the keys.\n",
    .options = OPTIONS_SCOPE | OPTION_BIT(OPTION_PROFILE) | OPTION_BIT(OPTION_BY) | OPTION_BIT(OPTION_SORT) |
               OPTION_BIT(OPTION_INTERVAL) | OPTION_BIT(OPTION_SOCKET),
    .run = run,
};
