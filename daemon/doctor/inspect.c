#include "daemon/doctor/inspect.h"

#include <string.h>

#include "daemon/bpf/programs.h"
#include "daemon/counters/catalogue.h"
#include "daemon/doctor/checkup.h"
#include "daemon/doctor/verify.h"
#include "lib/util/exit-status.h"

static int write_checkup(JsonWriter *writer, Error *error) {
    Checkup checkup = {.writer = writer};

    jw_object_begin(writer, NULL);
    jw_array_begin(writer, "checks");
    check_system(&checkup);
    check_pmu(&checkup);
    check_probe(&checkup);
    jw_array_end(writer);
    jw_object_end(writer);
    return writer->buffer->failed ? error_no_memory(error) : 0;
}

static int write_verification(JsonWriter *writer, Error *error) {
    Verification verification;

    const int r = verify_run(&verification, error);
    if (r < 0)
        return r;
    verdicts_write(&verification, writer);
    return writer->buffer->failed ? error_no_memory(error) : 0;
}

static int write_answer(char *const *words, JsonWriter *writer, Error *error) {
    if (words[0] && strcmp(words[0], "events") == 0 && (!words[1] || !words[2]))
        return catalogue_write(words[1], writer, error);
    if (words[0] && strcmp(words[0], "programs") == 0 && (!words[1] || !words[2]))
        return programs_write(words[1], writer, error);
    if (words[0] && strcmp(words[0], "doctor") == 0 && !words[1])
        return write_checkup(writer, error);
    if (words[0] && strcmp(words[0], "verify") == 0 && !words[1])
        return write_verification(writer, error);
    return error_set(error, EINVAL, "usage",
                     "--inspect takes 'events [WORD]', 'programs [WORD]', 'doctor' or 'verify'");
}

static void write_error(const Error *error, JsonWriter *writer) {
    jw_object_begin(writer, NULL);
    jw_object_begin(writer, "error");
    jw_string(writer, "code", error->code);
    jw_string(writer, "message", error->message);
    jw_object_end(writer);
    jw_object_end(writer);
}

int inspect_main(char *const *words) {
    CLEANUP(buffer_done) Buffer text = {0};
    Error error = {0};

    const int r = write_answer(words, &(JsonWriter){.buffer = &text}, &error);
    if (r < 0) {
        buffer_clear(&text);
        write_error(&error, &(JsonWriter){.buffer = &text});
    }
    if (puts(buffer_text(&text)) < 0 || fflush(stdout) != 0)
        return EX_IOERR;
    return r < 0 ? exit_status_for_code(error.code) : 0;
}
