/* A line of the trace, and the call that the client makes of it. */

#include "client/trace/call-text.h"
#include "lib/util/text.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const StringList events = {.items = (char *[]){"cycles", "cpu-time"}, .count = 2};
    AUTO_FREE char *line = fuzz_text(data, size);
    CLEANUP(buffer_done) Buffer call = {0};
    Record record;
    if (record_parse(line, &events, &record))
        call_add_text(&call, &record);
    require(text_is_inert(buffer_text(&call)));
    return 0;
}
