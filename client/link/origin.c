#include "client/link/origin.h"

#include <math.h>
#include <string.h>

#include "client/output/format.h"
#include "lib/util/clock.h"
#include "lib/util/file.h"
#include "lib/util/json-writer.h"

/* NULL where /proc hides it. */
static char *read_boot(void) {
    char *boot = NULL;
    return file_read_line("/proc/sys/kernel/random/boot_id", &boot) < 0 ? NULL : boot;
}

int origin_record(Report *report, const Options *options, Error *error) {
    CLEANUP(buffer_done) Buffer command = {0};
    AUTO_FREE char *boot = read_boot();

    for (char *const *word = options->command; word && *word; word++) {
        buffer_add(&command, word > options->command ? " " : "");
        format_shell_word(&command, *word);
    }
    report->command = report_keep(report, command.data);
    report->boot = report_keep(report, boot);
    report->delay = options->delay_ns > 0 ? (double)options->delay_ns / NS_PER_SECOND : NAN;
    return command.failed || report->out_of_memory ? error_no_memory(error) : 0;
}

int origin_record_in_text(Buffer *reply, Error *error) {
    CLEANUP(buffer_done) Buffer member = {0};
    JsonWriter writer = {.buffer = &member};
    AUTO_FREE char *boot = read_boot();
    const char *brace = reply->length > 0 ? memrchr(reply->data, '}', reply->length) : NULL;

    /* History may be of another boot. No text can hold this, since its quotes would be escaped. */
    if (!boot || !brace || strstr(reply->data, "\"history\":{"))
        return 0;
    jw_string(&writer, NULL, boot);
    reply->length = (size_t)(brace - reply->data);
    buffer_printf(reply, ",\"boot\":%s}\n", buffer_text(&member));
    return member.failed || reply->failed ? error_no_memory(error) : 0;
}
