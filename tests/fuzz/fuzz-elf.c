/* A damaged program, in which each kind of region is looked for. */

#include <sys/mman.h>

#include "daemon/regions/region.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char *const places[] = {"main", "nothing", "usdt:p:begin..usdt:p:end", "sample.c:101..102"};
    AUTO_CLOSE const int fd = memfd_create("program", MFD_CLOEXEC);
    require(write(fd, data, size) == (ssize_t)size);

    for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
        char text[128];
        snprintf(text, sizeof(text), "r=/proc/self/fd/%d:%s", fd, places[i]);
        CLEANUP(region_done) Region region = {.fd = -1};
        Error error = {0};
        if (accepted(region_resolve(text, &(IdList){0}, &region, &error), &error))
            require(region.begin.count > 0);
    }
    return 0;
}
