#include "client/top/input.h"

#include <string.h>

#include "client/top/columns.h"
#include "client/top/screen.h"

static const Key row_keys[] = {KEY_SYSCALL, KEY_PROCESS, KEY_CGROUP, KEY_COMM, KEY_THREAD, KEY_CONTAINER};

static void choose(View *view, const Usage *usage) {
    free(view->chosen);
    view->chosen = usage ? strdup(usage->identity) : NULL;
}

static size_t moved(int input, size_t place, size_t page_height, size_t last) {
    const size_t step = input == INPUT_PAGE_UP || input == INPUT_PAGE_DOWN ? page_height : 1;

    if (input == INPUT_HOME || input == INPUT_END)
        return input == INPUT_HOME ? 0 : last;
    if (input == INPUT_UP || input == INPUT_PAGE_UP || input == 'k')
        return place - MIN(place, step);
    return MIN(place + step, last);
}

static Effect move(int input, const Data *data, View *view) {
    if (view->mode == MODE_DETAIL || view->mode == MODE_HELP)
        view->scroll = moved(input, view->scroll, view->page_height, INT32_MAX);
    else if (data->n_shown > 0) {
        /* At the top, the selection stays there rather than with its row. */
        view->position = moved(input, view->position, view->page_height, data->n_shown - 1);
        choose(view, view->position > 0 ? data->shown[view->position] : NULL);
    }
    return EFFECT_NONE;
}

static Effect go_back(UNUSED int input, UNUSED const Data *data, View *view) {
    if (view->mode == MODE_LIST)
        view->filter[0] = '\0';
    if (view->position == 0)
        choose(view, NULL);
    view->mode = MODE_LIST;
    return EFFECT_NONE;
}

static Effect open_row(int input, const Data *data, View *view) {
    const Usage *usage = data_chosen(data, view);

    if (view->mode != MODE_LIST)
        return go_back(input, data, view);
    if (!usage)
        return EFFECT_NONE;
    choose(view, usage);
    view->mode = MODE_DETAIL;
    view->scroll = 0;
    return EFFECT_DETAIL;
}

static Effect change_rows(int input, UNUSED const Data *data, View *view) {
    size_t next = (size_t)(input - '1');

    if (input == INPUT_TAB) {
        for (next = 1; row_keys[next - 1] != view->key;)
            next++;
        next %= ARRAY_SIZE(row_keys);
    }
    view->key = row_keys[next];
    view->mode = MODE_LIST;
    view->filter[0] = '\0';
    view->paused = false;
    if (view->sort.field == FIELD_ID)
        view->sort.field = FIELD_NAME;
    choose(view, NULL);
    return EFFECT_RESTART;
}

static Effect change_sort(int input, const Data *data, View *view) {
    ColumnList columns;

    if (view->mode != MODE_LIST)
        return EFFECT_NONE;
    columns_list(data->later, view, &columns);
    const size_t step = input == '>' || input == INPUT_RIGHT ? 1 : columns.count - 1;
    view->sort = columns.items[(columns_find_sorted(&columns, view) + step) % columns.count].id;
    view->reversed = false;
    return EFFECT_NONE;
}

static Effect reverse(UNUSED int input, UNUSED const Data *data, View *view) {
    view->reversed ^= view->mode == MODE_LIST;
    return EFFECT_NONE;
}

static Effect change_event(UNUSED int input, const Data *data, View *view) {
    const Report *report = data->later;
    const size_t before = view->event;
    const Field sorted = view->sort.field;

    do
        view->event = (view->event + 1) % report->n_events;
    while (!report->events[view->event].counted && view->event != before);
    if (view->sort.event == before &&
        (sorted == FIELD_TOTAL || sorted == FIELD_MEAN || sorted == FIELD_SHARE))
        view->sort.event = view->event;
    return EFFECT_DETAIL;
}

static Effect toggle_totals(UNUSED int input, UNUSED const Data *data, View *view) {
    view->totals = !view->totals;
    return EFFECT_NONE;
}

static Effect toggle_pause(UNUSED int input, UNUSED const Data *data, View *view) {
    view->paused = !view->paused;
    return view->paused ? EFFECT_NONE : EFFECT_RESTART;
}

static Effect start_filter(UNUSED int input, UNUSED const Data *data, View *view) {
    view->mode = MODE_FILTER;
    return EFFECT_NONE;
}

static Effect toggle_help(UNUSED int input, UNUSED const Data *data, View *view) {
    view->mode = view->mode == MODE_HELP ? MODE_LIST : MODE_HELP;
    view->scroll = 0;
    return EFFECT_NONE;
}

static Effect quit(UNUSED int input, UNUSED const Data *data, UNUSED View *view) {
    return EFFECT_QUIT;
}

const Binding bindings[] = {
    {{INPUT_UP, INPUT_DOWN, INPUT_PAGE_UP, INPUT_PAGE_DOWN, INPUT_HOME, INPUT_END, 'j', 'k'},
     move,
     "Up Down j k",
     "select a row, or scroll; also PgUp, PgDn, Home and End"},
    {{INPUT_ENTER}, open_row, "Enter", "open the row: its histogram, errnos, callers and kernel stacks"},
    {{INPUT_ESCAPE, INPUT_BACKSPACE}, go_back, "Esc", "go back, or clear the filter"},
    {{INPUT_TAB, '1', '2', '3', '4', '5', '6'},
     change_rows,
     "Tab 1 to 6",
     "rows by syscall, process, cgroup, command, thread or container"},
    {{INPUT_LEFT, INPUT_RIGHT, '<', '>'},
     change_sort,
     "Left Right < >",
     "sort by another column, hidden ones too"},
    {{'r'}, reverse, "r", "reverse the order"},
    {{'e'}, change_event, "e", "show the next event as the cost"},
    {{'t'}, toggle_totals, "t", "totals since the profile's start, or rates"},
    {{'/'}, start_filter, "/", "filter by a part of the name, or a PID"},
    {{' ', 'p'}, toggle_pause, "Space p", "pause the display; measuring goes on"},
    {{'?', 'h', INPUT_HELP}, toggle_help, "? h F1", "this help"},
    {{'q', INPUT_STOP}, quit, "q", "quit"},
    {{0}, NULL, NULL, NULL},
};

/* Returns false for a key that keeps its usual meaning while the filter is typed. */
static bool edit_filter(int input, View *view) {
    size_t length = strlen(view->filter);

    if (input >= INPUT_UP)
        return false;
    if (input == INPUT_ENTER || input == INPUT_ESCAPE) {
        view->mode = MODE_LIST;
        length = input == INPUT_ESCAPE ? 0 : length;
    } else if (input == INPUT_BACKSPACE) {
        /* All the bytes of the last character. */
        while (length > 0 && (view->filter[--length] & 0xc0) == 0x80)
            ;
    } else if (input >= ' ' && length + 1 < sizeof(view->filter))
        view->filter[length++] = (char)input;
    view->filter[length] = '\0';
    return true;
}

Effect input_apply(int input, const Data *data, View *view) {
    if (input == INPUT_NONE || (view->mode == MODE_FILTER && edit_filter(input, view)))
        return EFFECT_NONE;

    for (const Binding *binding = bindings; binding->act; binding++)
        for (size_t i = 0; i < ARRAY_SIZE(binding->inputs); i++)
            if (binding->inputs[i] == input)
                return binding->act(input, data, view);
    return EFFECT_NONE;
}

bool input_offers_key(Key key) {
    for (size_t i = 0; i < ARRAY_SIZE(row_keys); i++)
        if (row_keys[i] == key)
            return true;
    return false;
}
