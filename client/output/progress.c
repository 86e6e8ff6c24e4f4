#include "client/output/progress.h"

#include <stdarg.h>
#include <string.h>

#include "client/output/output.h"

#define ERASE_TO_END "\033[K"

/* As the terminal is one, so is this. */
static bool shown;

bool progress_is_visible(void) {
    const char *term = getenv("TERM");
    return term && strcmp(term, "dumb") != 0 && tcgetpgrp(STDERR_FILENO) == getpgrp();
}

void progress_show(const char *format, ...) {
    const Output terminal = {.file = stderr, .terminal = true};
    char text[160];

    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, MIN(sizeof(text), output_width(&terminal)), format, arguments);
    va_end(arguments);

    /* With the cursor left at the start, what the command prints replaces the line. */
    fprintf(stderr, "\r%s" ERASE_TO_END "\r", text);
    shown = true;
}

void progress_clear(void) {
    if (shown)
        fputs("\r" ERASE_TO_END, stderr);
    shown = false;
}
