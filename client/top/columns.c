#include "client/top/columns.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "client/view/cells.h"
#include "lib/util/text.h"

#define EVENT_TITLE_MAX 20

static int counted_event(const Report *report, const char *name) {
    const int event = report_find_event(report, name);
    return event >= 0 && report->events[event].counted ? event : -1;
}

static void add(ColumnList *list, ColumnId id, unsigned rank, const char *name, const char *suffix) {
    ListColumn *column = &list->items[list->count++];

    *column = (ListColumn){.id = id, .rank = rank};
    const int length = snprintf(column->title, sizeof(column->title), "%.*s", EVENT_TITLE_MAX, name);
    for (char *c = column->title; *c; c++)
        *c = (char)toupper((unsigned char)*c);
    snprintf(column->title + length, sizeof(column->title) - (size_t)length, "%s", suffix);
}

void columns_list(const Report *report, const View *view, ColumnList *ret) {
    const char *rate = view->totals ? "" : "/s";

    ret->count = 0;
    add(ret, (ColumnId){FIELD_NAME, 0}, 0, view->key == KEY_COMM ? "command" : key_name(view->key), "");
    if (view->key == KEY_PROCESS || view->key == KEY_THREAD)
        add(ret, (ColumnId){FIELD_ID, 0}, 1, view->key == KEY_PROCESS ? "pid" : "tid", "");
    if (!report_counts_calls(report)) {
        add(ret, (ColumnId){FIELD_TOTAL, view->event}, 0, report->events[view->event].name, rate);
        add(ret, (ColumnId){FIELD_SHARE, view->event}, 2, "share", "");
        return;
    }
    add(ret, (ColumnId){FIELD_CALLS, 0}, 1, "calls", rate);
    add(ret, (ColumnId){FIELD_ERRORS, 0}, 3, "err%", "");
    add(ret, (ColumnId){FIELD_TOTAL, view->event}, 0, report->events[view->event].name, rate);
    add(ret, (ColumnId){FIELD_MEAN, view->event}, 1, "per call", "");
    add(ret, (ColumnId){FIELD_SHARE, view->event}, 2, "share", "");
    if (counted_event(report, "cycles") >= 0 && counted_event(report, "instructions") >= 0)
        add(ret, (ColumnId){FIELD_IPC, 0}, 4, "ipc", "");
    add(ret, (ColumnId){FIELD_BYTES, 0}, 5, "bytes", rate);
    add(ret, (ColumnId){FIELD_SWITCHES, 0}, 7, "switches", rate);

    for (size_t event = 0; event < report->n_events; event++) {
        if (event == view->event || !report->events[event].counted ||
            (event_repeats_cpu_time(&report->events[event]) && view->sort.event != event))
            continue;
        add(ret, (ColumnId){FIELD_TOTAL, event}, 8, report->events[event].name, rate);
        add(ret, (ColumnId){FIELD_MEAN, event}, 6, report->events[event].name, "/call");
    }
}

size_t columns_find_sorted(const ColumnList *columns, const View *view) {
    size_t i = 0;
    while (i < columns->count &&
           (columns->items[i].id.field != view->sort.field || columns->items[i].id.event != view->sort.event))
        i++;
    return i;
}

int column_parse(const Report *report, const char *text, ColumnId *ret, Error *error) {
    static const struct {
        const char *name;
        Field field;
    } fields[] = {
        {"name", FIELD_NAME},     {"syscall", FIELD_NAME}, {"calls", FIELD_CALLS},
        {"errors", FIELD_ERRORS}, {"bytes", FIELD_BYTES},  {"switches", FIELD_SWITCHES},
    };

    for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
        if (strcmp(fields[i].name, text) == 0) {
            *ret = (ColumnId){fields[i].field, 0};
            return 0;
        }
    for (size_t event = 0; event < report->n_events; event++) {
        const char *suffix = text_after_prefix(text, report->events[event].name);
        const bool mean = suffix && strcmp(suffix, ".mean") == 0;
        if (report->events[event].counted && suffix && (mean || !*suffix || strcmp(suffix, ".total") == 0)) {
            *ret = (ColumnId){mean ? FIELD_MEAN : FIELD_TOTAL, event};
            return 0;
        }
    }
    return error_set(error, EINVAL, "usage",
                     "top cannot sort by '%s': use name, calls, errors, bytes, switches, or "
                     "EVENT[.total|.mean] with an event that is counted",
                     text);
}

static double ratio(double part, double whole) {
    return whole > 0 ? part / whole : NAN;
}

static double ipc_of(const Report *report, const Usage *usage) {
    const int cycles = counted_event(report, "cycles");
    const int instructions = counted_event(report, "instructions");

    if (cycles < 0 || instructions < 0 || (usage->row && usage->row->values[cycles].near_bias))
        return NAN;
    return ratio(usage->totals[instructions], usage->totals[cycles]);
}

double column_value(ColumnId id, const Data *data, const Usage *usage) {
    switch (id.field) {
    case FIELD_ID:
        return usage->id;
    case FIELD_CALLS:
        return usage->calls;
    case FIELD_ERRORS:
        /* A call counts when it starts and fails when it ends, which may be an interval later. */
        return ratio(usage->errors, MAX(usage->calls, usage->errors));
    case FIELD_TOTAL:
        return usage->totals[id.event];
    case FIELD_MEAN:
        return ratio(usage->totals[id.event], usage->finished);
    case FIELD_SHARE:
        return ratio(usage->totals[id.event], data->usage.sum.totals[id.event]);
    case FIELD_IPC:
        return ipc_of(data->later, usage);
    case FIELD_BYTES:
        return usage->bytes;
    case FIELD_SWITCHES:
        return usage->switches;
    default:
        return NAN;
    }
}

static Figure cost_text(double value, size_t event, const Data *data, const Usage *usage) {
    const bool near_bias = usage->finished > 0 && usage->row && usage->row->values[event].near_bias;
    Figure figure = {NOT_COUNTED};

    if (!isnan(usage->totals[event]))
        snprintf(figure.text, sizeof(figure.text), "%s%.24s", near_bias ? "~" : "",
                 format_amount(value, data->later->events[event].is_time).text);
    return figure;
}

/* More decimals would only flicker. */
static Figure rate_text(double rate) {
    Figure figure;

    if (!(rate >= 0.1 && rate < 9.95) || rate == round(rate))
        return format_count(rate >= 1 ? round(rate) : rate);
    snprintf(figure.text, sizeof(figure.text), "%.1f", rate);
    return figure;
}

Figure column_text(ColumnId id, const Data *data, const View *view, const Usage *usage) {
    const double value = column_value(id, data, usage);
    const double rate = view->totals ? value : ratio(value, data->usage.seconds);

    switch (id.field) {
    case FIELD_ID:
        return isnan(value) ? (Figure){"-"} : format_exact(value);
    case FIELD_ERRORS:
    case FIELD_SHARE:
        return format_share(value);
    case FIELD_TOTAL:
        return cost_text(rate, id.event, data, usage);
    case FIELD_MEAN:
        return cost_text(value, id.event, data, usage);
    case FIELD_IPC:
        return format_ratio(value);
    case FIELD_BYTES:
        return format_bytes(rate);
    default:
        return rate_text(rate);
    }
}

typedef struct Order {
    const Data *data;
    const View *view;
} Order;

/* Figures fall and names rise, unless reversed. What is not known comes last either way. */
static int compare_rows(const void *a, const void *b, void *context) {
    const Order *order = context;
    const Usage *first = *(const Usage *const *)a;
    const Usage *second = *(const Usage *const *)b;
    const double x = column_value(order->view->sort, order->data, first);
    const double y = column_value(order->view->sort, order->data, second);
    const int sign = order->view->reversed ? -1 : 1;
    const int by_name = strcmp(first->name, second->name);

    if (order->view->sort.field == FIELD_NAME && by_name != 0)
        return sign * by_name;
    if (!isnan(x) != !isnan(y))
        return isnan(x) ? 1 : -1;
    if (x < y || x > y)
        return x > y ? -sign : sign;
    if (islessgreater(first->calls, second->calls))
        return first->calls > second->calls ? -1 : 1;
    return by_name != 0 ? by_name : strcmp(first->identity, second->identity);
}

static bool passes(const Usage *usage, const char *filter) {
    return strcasestr(usage->name, filter) || strcmp(format_exact(usage->id).text, filter) == 0;
}

int rows_arrange(Data *data, View *view) {
    free(data->shown);
    data->n_shown = 0;
    data->shown = calloc(data->usage.count + 1, sizeof(const Usage *));
    if (!data->shown)
        return -ENOMEM;

    for (size_t i = 0; i < data->usage.count; i++)
        if (passes(&data->usage.items[i], view->filter))
            data->shown[data->n_shown++] = &data->usage.items[i];
    qsort_r(data->shown, data->n_shown, sizeof(const Usage *), compare_rows, &(Order){data, view});

    /* An open row that is gone must not turn into its neighbour. */
    view->position = view->mode == MODE_DETAIL ? SIZE_MAX : 0;
    for (size_t i = 0; view->chosen && i < data->n_shown; i++)
        if (strcmp(data->shown[i]->identity, view->chosen) == 0)
            view->position = i;
    return 0;
}
