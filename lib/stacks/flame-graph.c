/* A flame graph as one SVG file. Each frame is a nested <svg>, placed in percent, which clips its own label.
 * So the graph fits any width, and reads the same where scripts do not run. */

#include <string.h>

#include "lib/stacks/export.h"
#include "lib/stacks/tree.h"
#include "lib/util/asset.h"
#include "lib/util/text.h"

#define ROW_HEIGHT 17U
#define MARGIN_TOP 30U
#define MARGIN_BOTTOM 24U
/* Narrower frames are left out. */
#define SHARE_MIN 0.0002

/* The style, then the script. */
extern const Asset flame_graph_assets[];

typedef struct Graph {
    const ReportStacks *stacks;
    Buffer *buffer;
    size_t rows;
} Graph;

static void add_text(Buffer *buffer, const char *text) {
    CLEANUP(buffer_done) Buffer inert = {0};

    text_add_inert(&inert, text);
    for (const char *c = buffer_text(&inert); *c; c++)
        if (strchr("<>&", *c))
            buffer_printf(buffer, "&#%d;", *c);
        else if (text_after_prefix(c, "\uFFFE") || text_after_prefix(c, "\uFFFF")) { /* XML has neither */
            buffer_add(buffer, "\uFFFD");
            c += strlen("\uFFFD") - 1;
        } else
            buffer_add_bytes(buffer, c, 1);
    buffer->failed |= inert.failed;
}

static bool is_drawn(const Graph *graph, const StackNode *node) {
    return node->total > 0 && node->total >= graph->stacks->total * SHARE_MIN;
}

static size_t rows_of(const Graph *graph, const StackNode *node) {
    size_t rows = 0;

    for (size_t i = 0; i < node->n_children; i++) {
        const size_t own = is_drawn(graph, &node->children[i]) ? rows_of(graph, &node->children[i]) : 0;
        rows = MAX(rows, own);
    }
    return rows + 1;
}

/* Functions are warm, each in a shade of its own. Syscalls are blue, and what is neither is grey. */
static void add_colour(Buffer *buffer, const char *name, size_t depth) {
    uint32_t hash = 0;

    for (const char *c = name; *c; c++)
        hash = (hash ^ (unsigned char)*c) * 16777619U;
    if (depth == 0 || *name == '[' || *name == '(')
        buffer_add(buffer, "hsl(215,12%,78%)");
    else
        buffer_printf(buffer, "hsl(%u,85%%,%u%%)", depth == 1 ? 210 : 14 + hash % 32, 64 + (hash >> 8) % 10);
}

static void add_amount(const Graph *graph, const StackNode *node) {
    if (strcmp(graph->stacks->unit, "ns") == 0)
        buffer_printf(graph->buffer, "%.3f ms", node->total / 1e6);
    else
        buffer_printf(graph->buffer, "%.0f", node->total);
    buffer_printf(graph->buffer, ", %.0f sample%s", node->samples, node->samples == 1 ? "" : "s");
}

static void draw(const Graph *graph, const StackNode *node, double before, size_t depth) {
    const double percent = 100 / graph->stacks->total;
    Buffer *buffer = graph->buffer;

    buffer_printf(buffer,
                  "<svg class=\"frame\" x=\"%.4f%%\" width=\"%.4f%%\" y=\"%zu\" height=\"%u\"><title>",
                  before * percent, node->total * percent,
                  MARGIN_TOP + (graph->rows - 1 - depth) * ROW_HEIGHT, ROW_HEIGHT - 1);
    add_text(buffer, node->name);
    buffer_printf(buffer, " (%.1f%%, ", node->total * percent);
    add_amount(graph, node);
    buffer_add(buffer, ")</title><rect width=\"100%\" height=\"100%\" rx=\"2\" fill=\"");
    add_colour(buffer, node->name, depth);
    buffer_add(buffer, "\"/><text x=\"4\" y=\"12\">");
    add_text(buffer, node->name);
    buffer_add(buffer, "</text></svg>\n");

    for (size_t i = 0; i < node->n_children; i++) {
        if (is_drawn(graph, &node->children[i]))
            draw(graph, &node->children[i], before, depth + 1);
        before += node->children[i].total;
    }
}

void stacks_write_flame_graph(const Report *report, Buffer *buffer) {
    CLEANUP(stack_tree_done) StackNode top = {0};
    Graph graph = {.stacks = &report->stacks, .buffer = buffer};

    buffer->failed |= stack_tree_build(graph.stacks, &top) < 0;
    graph.rows = rows_of(&graph, &top);
    const size_t height = MARGIN_TOP + graph.rows * ROW_HEIGHT + MARGIN_BOTTOM;

    buffer_printf(
        buffer,
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"100%%\" height=\"%zu\">\n<style>\n%s</style>\n"
        "<rect id=\"page\" width=\"100%%\" height=\"100%%\"/>\n<text id=\"heading\" x=\"4\" y=\"18\">Kernel "
        "stacks by ",
        height, flame_graph_assets[0].data);
    add_text(buffer, graph.stacks->event);
    buffer_add(buffer, ": ");
    add_amount(&graph, &top);
    buffer_printf(buffer, "</text>\n<text id=\"details\" x=\"4\" y=\"%zu\"></text>\n", height - 7);
    if (is_drawn(&graph, &top))
        draw(&graph, &top, 0, 0);
    buffer_printf(buffer, "<script><![CDATA[\n%s]]></script>\n</svg>\n", flame_graph_assets[1].data);
}
