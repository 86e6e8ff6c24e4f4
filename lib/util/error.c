#include "lib/util/error.h"

#include <stdarg.h>
#include <string.h>

void error_format(Error *error, const char *code, const char *format, ...) {
    if (!error)
        return;

    /* The arguments may point into the error itself. */
    Error fresh = {0};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fresh.message, sizeof(fresh.message), format, arguments);
    va_end(arguments);
    snprintf(fresh.code, sizeof(fresh.code), "%s", code);
    *error = fresh;
}

void error_prefix(Error *error, const char *format, ...) {
    if (!error)
        return;

    char prefix[sizeof(error->message)];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(prefix, sizeof(prefix), format, arguments);
    va_end(arguments);
    error_format(error, error->code, "%s%s", prefix, error->message);
}
