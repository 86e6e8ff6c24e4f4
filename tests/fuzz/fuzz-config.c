/* A configuration file. What the daemon prints of it must give the same profiles. */

#include "daemon/config/build.h"
#include "tests/fuzz/fuzz.h"

static int config_parse(const char *text, size_t length, Config **ret, Error *error) {
    CLEANUP(draft_done) Draft draft = DRAFT_INIT;

    const int r = draft_read(&draft, "pmusysd.conf", text, length, error);
    return r < 0 ? r : build_config(&draft, ret, error);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    CLEANUP(config_freep) Config *config = NULL;
    CLEANUP(config_freep) Config *again = NULL;
    Error error = {0};
    if (!accepted(config_parse((const char *)data, size, &config, &error), &error))
        return 0;

    require(config_parse(config->text, strlen(config->text), &again, NULL) >= 0);
    require(config->n_profiles == again->n_profiles);
    for (size_t i = 0; i < config->n_profiles; i++)
        require(profile_spec_equal(&config->profiles[i], &again->profiles[i]));
    return 0;
}
