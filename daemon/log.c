#include "daemon/log.h"

#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>
#include <systemd/sd-journal.h>

#include "lib/util/text.h"

static int threshold = LOG_INFO;
static bool use_journal;

/* The variable is inherited by children whose standard error goes elsewhere. */
static bool stderr_is_journal(void) {
    const char *stream = getenv("JOURNAL_STREAM");
    struct stat status;
    char own[48];

    if (!stream || fstat(STDERR_FILENO, &status) < 0)
        return false;
    snprintf(own, sizeof(own), "%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
    return strcmp(stream, own) == 0;
}

void log_open(int max_priority) {
    threshold = max_priority;
    use_journal = stderr_is_journal();
}

void log_text(int priority, const char *message) {
    if (priority > threshold)
        return;

    AUTO_FREE char *inert = text_inert(message);
    const char *text = inert ? inert : "a message was lost: out of memory";

    if (!use_journal)
        fprintf(stderr, "pmusysd: %s%s\n", priority == LOG_WARNING ? "warning: " : "", text);
    else if (sd_journal_send("MESSAGE=%s", text, "PRIORITY=%d", priority, NULL) < 0)
        /* The journal's own socket takes a descriptor, and there may be none left. */
        fprintf(stderr, "<%d>%s\n", priority, text);
}

void log_format(int priority, const char *format, ...) {
    char message[2048];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(message, sizeof(message), format, arguments);
    va_end(arguments);
    log_text(priority, message);
}
