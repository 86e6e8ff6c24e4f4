/* A region's text. Whatever binary it names, its code is looked for in sample.c. */

#include "lib/util/buffer.h"
#include "daemon/regions/region.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    AUTO_FREE char *text = fuzz_text(data, size);
    CLEANUP(region_syntax_done) RegionSyntax syntax = {0};
    Error error = {0};
    if (!accepted(region_syntax_parse(text, &syntax, &error), &error))
        return 0;

    CLEANUP(buffer_done) Buffer ours = {0};
    CLEANUP(region_done) Region region = {.fd = -1};
    buffer_printf(&ours, "%s=" SAMPLE "%s", syntax.name, strchr(text, ':'));
    if (accepted(region_resolve(buffer_text(&ours), &(IdList){0}, &region, &error), &error))
        require(region.begin.count > 0 && region.end.count > 0);
    return 0;
}
