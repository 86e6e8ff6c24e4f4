/* The body of a request for a new profile. */

#include "daemon/api/input/body.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    CLEANUP(profile_body_done) ProfileBody body = {0};
    Error error = {0};
    if (!accepted(profile_body_parse((const char *)data, size, &body, &error), &error))
        return 0;

    CLEANUP(profile_spec_done) ProfileSpec copy = {0};
    require(profile_spec_copy(&body.spec, &copy) >= 0 && profile_spec_equal(&body.spec, &copy));
    accepted(profile_spec_check(&body.spec, &error), &error);
    return 0;
}
