/* A request's path and query, as each route reads them. */

#include "daemon/api/input/parameters.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    AUTO_FREE char *text = fuzz_text(data, size);
    CLEANUP(target_done) Target target = {0};
    Error error = {0};
    if (!accepted(target_parse(text, &target, &error), &error))
        return 0;

    CLEANUP(report_parameters_done) ReportParameters report = {0};
    CLEANUP(trace_parameters_done) TraceQuery trace = {0};
    AUTO_FREE char *word = NULL;
    const char *syscalls = target.n_segments == 3 ? target.segments[2] : NULL;
    accepted(report_parameters_parse(&target, syscalls, &report, &error), &error);
    accepted(trace_parameters_parse(&target, &trace, &error), &error);
    accepted(events_parameters_parse(&target, &word, &error), &error);
    return 0;
}
