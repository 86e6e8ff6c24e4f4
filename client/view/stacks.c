#include "client/view/stacks.h"

#include <stdarg.h>
#include <string.h>

#include "client/output/format.h"
#include "lib/stacks/export.h"
#include "lib/util/text.h"

#define PATH_SHARE_MIN 0.05
#define ROOT_SHARE_MIN 0.01
#define FUNCTIONS_SHOWN 8
#define ROOTS_SHOWN 5

int stacks_check_options(const Options *options, Error *error) {
    const OptionMask files = OPTION_BIT(OPTION_FLAMEGRAPH) | OPTION_BIT(OPTION_PPROF);
    const OptionMask csv = OPTION_BIT(OPTION_SEPARATOR);

    int r = options_refuse_together(options, OPTION_FOLDED,
                                    csv | OPTION_BIT(OPTION_JSON) | OPTION_BIT(OPTION_INTERVAL), error);
    if (r == 0)
        r = options_refuse_together(options, OPTION_STACKS, csv, error);
    return r < 0 ? r : options_refuse_together(options, OPTION_INTERVAL, files, error);
}

typedef struct Outline {
    const StackNode *root;
    StringList *lines;
    bool failed;
} Outline;

PRINTF_LIKE(2, 3) static void add_line(Outline *outline, const char *format, ...) {
    char line[1024];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(line, sizeof(line), format, arguments);
    va_end(arguments);
    outline->failed |= string_list_add(outline->lines, line) < 0;
}

/* Samples are too few for a decimal. */
static Figure percent(double share) {
    Figure figure = {""};

    if (share >= 0.005)
        snprintf(figure.text, sizeof(figure.text), "%.0f%%", share * 100);
    else if (share > 0)
        figure = (Figure){"<1%"};
    return figure;
}

static void add_node(Outline *outline, const StackNode *node, const char *indent, const char *branch) {
    const double whole = outline->root->total;
    add_line(outline, "%6s %6s  %s%s%s", percent(node->total / whole).text, percent(node->self / whole).text,
             indent, branch, node->name);
}

/* As in perf's call graphs, a path is indented only where it branches. */
static void add_paths(Outline *outline, const StackNode *node, const char *indent) {
    AUTO_FREE const StackNode **ranked = stack_node_ranked(node);
    size_t count = 0;

    outline->failed |= !ranked;
    while (ranked && count < node->n_children &&
           ranked[count]->total >= outline->root->total * PATH_SHARE_MIN)
        count++;
    for (size_t i = 0; i < count; i++) {
        char deeper[256];
        snprintf(deeper, sizeof(deeper), "%s%s", indent, count == 1 ? "" : i + 1 < count ? "|  " : "   ");
        add_node(outline, ranked[i], indent, count == 1 ? "" : i + 1 < count ? "|- " : "`- ");
        add_paths(outline, ranked[i], deeper);
    }
}

static int compare_self(const void *a, const void *b) {
    const StackNode *first = a;
    const StackNode *second = b;
    return ORDER(second->self, first->self) ?: strcmp(first->name, second->name);
}

static void add_functions(Outline *outline, const char *title) {
    CLEANUP(stack_tree_done) StackNode functions = {0};

    outline->failed |= stack_tree_flatten(outline->root, &functions) < 0;
    if (functions.n_children == 0)
        return;
    qsort(functions.children, functions.n_children, sizeof(StackNode), compare_self);
    add_line(outline, OUTLINE_TITLES "   SELF  %s", title);
    for (size_t i = 0; i < MIN(functions.n_children, FUNCTIONS_SHOWN) && functions.children[i].self > 0; i++)
        add_node(outline, &functions.children[i], "", "");
}

int stacks_outline(const ReportStacks *stacks, const StackNode *root, StringList *lines) {
    /* Every sleep is recorded, so even one is no sample of others. */
    const bool of_sleeps = time_find(stacks->event) == TIME_BLOCKED;
    Outline outline = {.root = root, .lines = lines};

    add_line(&outline, "%s: %s of %s, in %.0f %s%s", root->name,
             format_amount(root->total, strcmp(stacks->unit, "ns") == 0).text, stacks->event, root->samples,
             of_sleeps ? "sleep" : "sample", root->samples == 1 ? "" : "s");
    if (!of_sleeps && root->samples < ACCOUNT_SAMPLES_MIN)
        add_line(&outline,
                 "That is too few for shares. Measure for longer, or raise the rate with 'stat -F'.");
    else {
        add_line(&outline, OUTLINE_TITLES "   SELF  CALL PATH");
        add_paths(&outline, root, "");
        add_functions(&outline, of_sleeps ? "WAKER" : "FUNCTION");
    }
    return outline.failed ? -ENOMEM : 0;
}

static int print_root(const ReportStacks *stacks, const StackNode *root, Output *output) {
    CLEANUP(string_list_done) StringList lines = {0};
    CLEANUP(buffer_done) Buffer text = {0};

    const int r = stacks_outline(stacks, root, &lines);
    for (size_t i = 0; i < lines.count; i++) {
        const bool bold = output->color && text_after_prefix(lines.items[i], OUTLINE_TITLES);
        buffer_add(&text, bold ? "\n\033[1m" : "\n");
        text_add_inert(&text, lines.items[i]);
        buffer_add(&text, bold ? "\033[0m" : "");
    }
    fprintf(output->file, "%s\n", buffer_text(&text));
    return text.failed ? -ENOMEM : r;
}

int stacks_print(const Report *report, const Options *options, Output *output, Error *error) {
    const size_t most = options->limit > 0 ? options->limit : MAX(ROOTS_SHOWN, options->arguments.count);
    CLEANUP(stack_tree_done) StackNode top = {0};
    size_t shown = 0;

    AUTO_FREE const StackNode **roots =
        stack_tree_build(&report->stacks, &top) < 0 ? NULL : stack_node_ranked(&top);
    if (!roots)
        return error_no_memory(error);
    for (size_t i = 0; i < top.n_children && shown < most; i++) {
        const bool is_minor =
            shown > 0 && options->arguments.count == 0 && options->limit == 0 &&
            (roots[i]->total < top.total * ROOT_SHARE_MIN || roots[i]->samples < ACCOUNT_SAMPLES_MIN);
        if (roots[i]->n_children == 0 || is_minor)
            continue;
        if (print_root(&report->stacks, roots[i], output) < 0)
            return error_no_memory(error);
        shown++;
    }
    if (shown == 0)
        output_line(output, "No kernel stack was sampled by %s.", report->stacks.event);
    return 0;
}

static int write_with(void (*write)(const Report *, Buffer *), const Report *report, Output *output,
                      Error *error) {
    CLEANUP(buffer_done) Buffer text = {0};

    write(report, &text);
    if (text.failed)
        return error_no_memory(error);
    fwrite(buffer_text(&text), 1, text.length, output->file);
    return output_flush(output, error);
}

int stacks_print_folded(const Report *report, Output *output, Error *error) {
    return write_with(stacks_write_folded, report, output, error);
}

int stack_files_open(StackFiles *files, const Options *options, Error *error) {
    const char *const paths[] = {options->flamegraph, options->pprof};
    int r = 0;

    for (size_t i = 0; r == 0 && i < ARRAY_SIZE(paths); i++)
        if (paths[i] && !files->outputs[i].file)
            r = output_open(&files->outputs[i], &(Options){.output = paths[i]}, STDOUT_FILENO, error);
    return r;
}

int stack_files_write(StackFiles *files, const Report *report, Error *error) {
    void (*const writers[])(const Report *, Buffer *) = {stacks_write_flame_graph, stacks_write_pprof};
    int r = 0;

    for (size_t i = 0; r == 0 && i < ARRAY_SIZE(writers); i++)
        if (files->outputs[i].file)
            r = write_with(writers[i], report, &files->outputs[i], error);
    return r;
}

void stack_files_done(StackFiles *files) {
    for (size_t i = 0; i < ARRAY_SIZE(files->outputs); i++)
        output_done(&files->outputs[i]);
}
