#include "daemon/doctor/checkup.h"

#include <stdarg.h>

void checkup_report(Checkup *checkup, const char *name, Finding finding, const char *fix, const char *detail,
                    ...) {
    static const char *const statuses[] = {
        [FINDING_OK] = "ok",         [FINDING_WARNING] = "warning", [FINDING_DENIED] = "denied",
        [FINDING_FAILED] = "failed", [FINDING_SKIPPED] = "skipped",
    };
    char text[1024];
    va_list arguments;
    va_start(arguments, detail);
    vsnprintf(text, sizeof(text), detail, arguments);
    va_end(arguments);

    JsonWriter *writer = checkup->writer;
    jw_object_begin(writer, NULL);
    jw_string(writer, "name", name);
    jw_string(writer, "status", statuses[finding]);
    jw_string(writer, "detail", text);
    if (fix)
        jw_string(writer, "fix", fix);
    jw_object_end(writer);
    checkup->denied |= finding == FINDING_DENIED;
    checkup->failed |= finding == FINDING_FAILED;
}
