/* A saved report, shown in each format and compared with itself, also as pairs of runs. No text in it may reach a terminal raw. */

#include "client/diff/print.h"
#include "client/view/view.h"
#include "lib/report/divide.h"
#include "lib/report/merge.h"
#include "lib/report/read.h"
#include "lib/util/text.h"
#include "tests/fuzz/fuzz.h"

typedef int Printer(const Findings *findings, Output *output, Error *error);

static void show(const Report *report, const Findings *findings, OutputFormat format) {
    static Printer *const printers[] = {
        [OUTPUT_TEXT] = findings_print_text,
        [OUTPUT_JSON] = findings_print_json,
        [OUTPUT_CSV] = findings_print_csv,
        [OUTPUT_MARKDOWN] = findings_print_text,
    };
    const Options options = {.given = format == OUTPUT_TEXT ? OPTION_BIT(OPTION_HIST) : 0};
    AUTO_FREE char *shown = NULL;
    size_t length = 0;
    Error error = {0};

    /* With `is_stderr`, no warning goes anywhere else. */
    Output output = {
        .file = open_memstream(&shown, &length), .format = format, .separator = ",", .is_stderr = true};
    View view = {.options = &options, .output = &output};
    if (format != OUTPUT_MARKDOWN)
        accepted(view_show(&view, report, &error), &error);
    if (findings)
        accepted(printers[format](findings, &output, &error), &error);
    view_done(&view);
    output_done(&output);

    require(utf8_is_valid(shown) && !strpbrk(shown, "\a\b\x1b"));
}

static void compare(const Report *report, Design design) {
    CLEANUP(comparison_done)
    Comparison comparison = {.names = {"a", "b"}, .reports = {report, report}, .design = design};
    Error error = {0};
    const bool compared = accepted(comparison_build(&comparison, &(StringList){0}, &error), &error);
    const Findings findings = {
        .comparison = &comparison,
        .rules = &(RuleList){0},
        .functions = &(FunctionChanges){0},
        .n_shown = comparison.n_pairs,
        .n_in_full = comparison.n_events,
    };
    for (OutputFormat format = OUTPUT_TEXT; format <= OUTPUT_MARKDOWN; format++)
        show(report, compared ? &findings : NULL, format);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    CLEANUP(report_freep) Report *report = NULL;
    CLEANUP(report_freep) Report *pooled = NULL;
    Error error = {0};
    if (!accepted(report_parse((const char *)data, size, "input", &report, &error), &error))
        return 0;

    compare(report, (Design){0});
    if (accepted(report_merge((const Report *[]){report, report}, 2, &pooled, &error), &error)) {
        report_divide(pooled, 3);
        compare(pooled, (Design){.is_paired = true});
    }
    return 0;
}
