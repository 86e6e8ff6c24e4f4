#include "lib/util/exit-status.h"

#include <fnmatch.h>

#include "lib/util/macros.h"

/* The first match wins. */
static const struct {
    const char *pattern;
    int status;
} statuses[] = {
    {"bad-file", EX_DATAERR},      {"bad-config", EX_CONFIG},
    {"bad-reply", EX_UNAVAILABLE}, {"not-permitted", EX_NOPERM},
    {"bad-*", EX_USAGE},           {"unknown-*", EX_USAGE},
    {"no-such-*", EX_USAGE},       {"key-not-recorded", EX_USAGE},
    {"limit", EX_USAGE},           {"profile-exists", EX_USAGE},
    {"usage", EX_USAGE},
};

int exit_status_for_code(const char *code) {
    for (size_t i = 0; i < ARRAY_SIZE(statuses); i++)
        if (fnmatch(statuses[i].pattern, code, 0) == 0)
            return statuses[i].status;
    return EX_UNAVAILABLE;
}
