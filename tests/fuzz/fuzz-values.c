/* The parsers of single values, and what makes text safe to show. */

#include "lib/report/keys.h"
#include "lib/util/parse.h"
#include "lib/util/text.h"
#include "tests/fuzz/fuzz.h"
#include "lib/util/wall-time.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    AUTO_FREE char *text = fuzz_text(data, size);
    AUTO_FREE char *event = NULL;
    CLEANUP(id_list_done) IdList ids = {0};
    KeyList keys = {0};
    Error error = {0};
    uint64_t number = 0;
    int64_t ms = 0;
    double share = 0;

    if (accepted(parse_uint(text, 0, UINT64_MAX, &number, &error), &error))
        require(number == strtoull(text, NULL, 10));
    if (accepted(parse_percent(text, &share, &error), &error))
        require(share >= 0);
    if (accepted(parse_threshold(text, &event, &number, &error), &error))
        require(text_after_prefix(text, event)[0] == '=');
    accepted(parse_duration(text, &number, &error), &error);
    accepted(parse_size(text, &number, &error), &error);
    if (accepted(wall_time_parse(text, TIME_MS_MAX / 5, (int64_t)(size % 2) * TIME_MS_MAX / 6, &ms, &error), &error))
        require(ms > 0 && ms < TIME_MS_MAX);
    accepted(parse_cpus(text, &ids, &error), &error);
    accepted(parse_pids(text, &ids, &error), &error);
    accepted(key_list_parse(text, &keys, &error), &error);

    AUTO_FREE char *inert = text_inert(text);
    require(text_is_inert(inert) && utf8_is_valid(inert));
    return 0;
}
