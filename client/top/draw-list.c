#include "client/top/draw.h"

#include <string.h>

#include "client/output/output.h"
#include "client/top/columns.h"

/* Widths depend on the kind of column rather than on its figures, so that nothing moves between polls. */
#define FIGURE_WIDTH 8U
#define SHARE_WIDTH 5U
#define GAP 2U
#define NAME_WIDTH_MIN 8U
#define NAME_WIDTH 18U
#define NAME_WIDTH_MAX 24U
#define CGROUP_WIDTH 30U
#define BAR_WIDTH_MIN 6U
#define BAR_WIDTH_MAX 40U

typedef struct Layout {
    ColumnList columns;
    size_t widths[COLUMNS_MAX]; /* with the gap; 0 for a column that does not fit */
    size_t sorted;
    size_t bar_width;
} Layout;

static bool has_long_names(const View *view) {
    return view->key == KEY_CGROUP || view->key == KEY_CONTAINER;
}

static size_t natural_width(const ListColumn *column, const Data *data, const View *view, size_t height) {
    const Field field = column->id.field;
    if (field == FIELD_NAME)
        return has_long_names(view) ? CGROUP_WIDTH : NAME_WIDTH;

    size_t width =
        field == FIELD_ERRORS || field == FIELD_SHARE || field == FIELD_IPC ? SHARE_WIDTH : FIGURE_WIDTH;
    for (size_t i = view->first; i < MIN(data->n_shown, view->first + height); i++)
        width = MAX(width, strlen(column_text(column->id, data, view, data->shown[i]).text));
    return GAP + MAX(width, page_text_width(column->title));
}

static size_t next_to_drop(const Layout *layout) {
    size_t victim = 0;

    for (size_t i = 1; i < layout->columns.count; i++) {
        const unsigned rank = layout->columns.items[i].rank;
        if (layout->widths[i] > 0 && i != layout->sorted && rank > 0 &&
            rank >= layout->columns.items[victim].rank)
            victim = i;
    }
    return victim;
}

static void lay_out(Layout *layout, size_t width, size_t height, const Data *data, const View *view) {
    columns_list(data->later, view, &layout->columns);
    layout->sorted = columns_find_sorted(&layout->columns, view);

    size_t used = 0;
    for (size_t i = 0; i < layout->columns.count; i++) {
        layout->widths[i] = natural_width(&layout->columns.items[i], data, view, height);
        used += layout->widths[i];
    }
    for (size_t victim; used > width && (victim = next_to_drop(layout)) > 0; layout->widths[victim] = 0)
        used -= layout->widths[victim];

    size_t *name = &layout->widths[0];
    const size_t others = used - *name;
    size_t wanted = has_long_names(view) ? CGROUP_WIDTH : NAME_WIDTH_MAX;
    for (size_t i = 0; i < data->n_shown; i++)
        wanted = MAX(wanted, page_text_width(data->shown[i]->name));
    *name = MAX(MIN(wanted, width - MIN(width, others)), NAME_WIDTH_MIN);

    const size_t spare = width - MIN(width, others + *name + 1);
    layout->bar_width = spare >= BAR_WIDTH_MIN ? MIN(spare, BAR_WIDTH_MAX) : 0;
}

static void draw_heading(Page *page, const Layout *layout, const View *view) {
    static const char *const arrows[2][2] = {{"v", "^"}, {"\u25be", "\u25b4"}};

    for (size_t i = 0; i < layout->columns.count; i++) {
        const ListColumn *column = &layout->columns.items[i];
        const bool sorted = i == layout->sorted;
        const char *arrow = sorted ? arrows[locale_is_utf8()][view->reversed != (i == 0)] : " ";
        if (layout->widths[i] == 0)
            continue;

        const int spaces = (int)(layout->widths[i] - page_text_width(column->title) - 1);
        if (i > 0)
            page_add(page, STYLE_HEADING, "%*s", spaces, "");
        page_add(page, sorted ? STYLE_SORTED : STYLE_HEADING, "%s%s", i > 0 ? arrow : column->title,
                 i > 0 ? column->title : arrow);
        if (i == 0)
            page_add(page, STYLE_HEADING, "%*s", spaces, "");
        if (column->id.field == FIELD_SHARE && layout->bar_width > 0)
            page_add_left(page, STYLE_HEADING, 1 + layout->bar_width, "");
    }
    page_end_line(page, STYLE_HEADING);
}

static void draw_row(Page *page, const Layout *layout, const Data *data, const View *view, size_t index) {
    const Usage *usage = data->shown[index];
    const bool selected = index == view->position;
    const bool idle = (usage->calls == 0 && usage->finished == 0) || *data->failure.code;
    const Style style = selected ? STYLE_SELECTED : idle ? STYLE_FAINT : STYLE_PLAIN;

    (view->key == KEY_CONTAINER ? page_add_ends : page_add_left)(page, style, layout->widths[0], usage->name);
    for (size_t i = 1; i < layout->columns.count; i++) {
        const ColumnId id = layout->columns.items[i].id;
        if (layout->widths[i] == 0)
            continue;
        page_add(page, style, "%*s", (int)layout->widths[i], column_text(id, data, view, usage).text);
        if (id.field == FIELD_SHARE && layout->bar_width > 0) {
            /* Reversed, a bar would read as its own gap. */
            page_add(page, style, " ");
            page_add_bar(page, STYLE_BAR, layout->bar_width, column_value(id, data, usage));
        }
    }
    page_end_line(page, selected ? STYLE_SELECTED : STYLE_PLAIN);
}

static const char *why_empty(const Data *data) {
    if (!data->usage.items)
        return *data->failure.code ? "" : "Gathering...";
    return data->usage.count > 0 ? "No row matches the filter." : "No call has been made yet.";
}

void draw_list(Page *page, size_t height, const Data *data, View *view) {
    const size_t n_rows = height - 1;
    Layout layout = {0};

    view->page_height = n_rows;
    view->first = MIN(MIN(view->first, view->position), data->n_shown - MIN(data->n_shown, n_rows));
    if (n_rows > 0 && view->position >= view->first + n_rows)
        view->first = view->position - n_rows + 1;

    lay_out(&layout, page->width, n_rows, data, view);
    draw_heading(page, &layout, view);
    for (size_t i = view->first; i < MIN(data->n_shown, view->first + n_rows); i++)
        draw_row(page, &layout, data, view, i);
    if (data->n_shown == 0 && n_rows > 0) {
        page_add(page, STYLE_FAINT, "%s", why_empty(data));
        page_end_line(page, STYLE_PLAIN);
    }
}
