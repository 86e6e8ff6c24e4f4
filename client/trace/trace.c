#include <inttypes.h>
#include <string.h>

#include "client/cmd/command.h"
#include "client/link/request.h"
#include "client/link/session.h"
#include "client/trace/lines.h"
#include "client/view/context.h"
#include "lib/util/parse.h"
#include "lib/util/text.h"

typedef struct Tracer {
    const Options *options;
    Session session;
    Stream stream;
    TraceLines lines;
    Buffer text;
    Buffer copy;
    StringList said;
    Report *totals; /* at the end */
    /* Tracing pmusys and its daemon would feed the trace with its own writes. Empty when they are out of
     * scope. */
    char own_pids[3][24];
    uint64_t n_shown;
    uint64_t n_lost;
    bool started;
    bool ended;
} Tracer;

static void tracer_done(Tracer *tracer) {
    report_free(tracer->totals);
    string_list_done(&tracer->said);
    buffer_done(&tracer->copy);
    buffer_done(&tracer->text);
    trace_lines_done(&tracer->lines);
    stream_done(&tracer->stream);
    session_done(&tracer->session);
}

static bool has_enough(const Tracer *tracer) {
    return tracer->options->crossings > 0 && tracer->n_shown >= tracer->options->crossings;
}

static int take_start(Tracer *tracer, const char *line, Error *error) {
    CLEANUP(json_object_putp) json_object *start = NULL;
    CLEANUP(report_freep) Report *events = NULL;
    Output *output = &tracer->session.output;

    int r = json_parse_object(line, strlen(line), "pmusysd's trace", &start, error);
    if (r == 0)
        r = report_from_members(start, &events, error);
    if (r < 0)
        return r;
    tracer->started = true;
    caveats_print(events, &tracer->said, output);
    if (output->format == OUTPUT_JSON)
        buffer_printf(&tracer->text, "%s\n", line);
    return trace_lines_begin(&tracer->lines, events, tracer->options, output, &tracer->text, error);
}

static bool is_own(const Tracer *tracer, const Record *record) {
    for (size_t i = 0; record->pid && i < ARRAY_SIZE(tracer->own_pids); i++)
        if (strcmp(record->pid, tracer->own_pids[i]) == 0)
            return true;
    return false;
}

static int take_line(Tracer *tracer, char *line, Error *error) {
    const OutputFormat format = tracer->session.output.format;
    Buffer *text = &tracer->text;
    Record record;

    if (!tracer->started)
        return take_start(tracer, line, error);
    /* Most lines of JSON can be passed on unread. */
    if (format == OUTPUT_JSON && !*tracer->own_pids[0] && text_after_prefix(line, "{\"type\":\"call\",")) {
        tracer->n_shown++;
        buffer_add(text, line);
        buffer_add(text, "\n");
        return 0;
    }
    if (format == OUTPUT_JSON) {
        buffer_clear(&tracer->copy);
        buffer_add(&tracer->copy, line);
    }
    if (!record_parse(line, &tracer->lines.events, &record))
        return error_set(error, EPROTO, "bad-reply", "pmusysd's trace has a line that is not JSON");

    if (strcmp(record.type, "call") == 0 || strcmp(record.type, "quantum") == 0) {
        if (is_own(tracer, &record))
            return 0;
        tracer->n_shown++;
        if (format != OUTPUT_JSON)
            trace_lines_add(&tracer->lines, &record, text);
    } else if (strcmp(record.type, "lost") == 0 && record.records) {
        const uint64_t count = strtoull(record.records, NULL, 10);
        tracer->n_lost += count;
        if (format == OUTPUT_TEXT)
            buffer_printf(text, "--- lost %" PRIu64 " records ---\n", count);
    } else if (strcmp(record.type, "end") == 0) {
        tracer->n_lost = record.lost ? strtoull(record.lost, NULL, 10) : tracer->n_lost;
        tracer->ended = true;
    }

    if (format == OUTPUT_JSON) {
        buffer_add_bytes(text, buffer_text(&tracer->copy), tracer->copy.length);
        buffer_add(text, "\n");
    }
    return 0;
}

static int take_lines(Tracer *tracer, Error *error) {
    Output *output = &tracer->session.output;
    size_t length = 0;
    int r = 0;

    char *line = stream_take_lines(&tracer->stream, &length);
    buffer_clear(&tracer->text);
    for (char *end; r == 0 && length > 0 && !has_enough(tracer); line = end + 1) {
        end = memchr(line, '\n', length);
        length -= (size_t)(end + 1 - line);
        *end = '\0';
        if (end > line)
            r = take_line(tracer, line, error);
    }
    if (r < 0)
        return r;
    if (tracer->text.failed || tracer->copy.failed)
        return error_no_memory(error);
    fwrite(buffer_text(&tracer->text), 1, tracer->text.length, output->file);
    return output_flush(output, error);
}

static int read_more(Tracer *tracer, Error *error) {
    const int r = stream_fill(&tracer->stream, error);
    if (r == 0)
        return error_set(error, ECONNRESET, "no-daemon",
                         "pmusysd went away, so the trace is cut short. See 'journalctl -u pmusysd'.");
    return r < 0 ? r : take_lines(tracer, error);
}

static int find_own_pids(Tracer *tracer, Error *error) {
    const Options *options = tracer->options;
    CLEANUP(json_object_putp) json_object *status = NULL;

    if (session_measures_command(options))
        return 0;
    const int r =
        connection_request_json(&tracer->session.connection, "GET", "/v1/status", NULL, &status, error);
    snprintf(tracer->own_pids[0], sizeof(tracer->own_pids[0]), "%d", getpid());
    if (options->command)
        snprintf(tracer->own_pids[2], sizeof(tracer->own_pids[2]), "%d", tracer->session.child.keeper);
    if (options->pids.count + options->tids.count == 0)
        snprintf(tracer->own_pids[1], sizeof(tracer->own_pids[1]), "%.0f", json_number(status, "pid"));
    return r;
}

static int open_stream(Tracer *tracer, Error *error) {
    const Options *options = tracer->options;
    CLEANUP(buffer_done) Buffer path = {0};

    path_of_profile(&path, tracer->session.profile.name);
    buffer_add(&path, "/trace");
    for (size_t i = 0; i < options->over.count; i++)
        path_add_parameter(&path, "over", options->over.items[i]);
    if (option_given(options, OPTION_QUANTA))
        path_add_parameter(&path, "quanta", "1");
    path_add_namespace(&path);
    return path.failed ? error_no_memory(error)
                       : stream_open(&tracer->session.connection, path.data, &tracer->stream, error);
}

static int follow(Tracer *tracer, Error *error) {
    Session *session = &tracer->session;

    /* The header comes before anything that the command prints. */
    int r = session_open_output(session, error);
    if (r == 0)
        r = take_lines(tracer, error);
    while (r == 0 && !tracer->started)
        r = read_more(tracer, error);
    if (r == 0)
        r = session_start(session, error);

    while (r == 0 && !has_enough(tracer) && !tracer->ended &&
           session_wait(session, tracer->stream.fd, NO_DEADLINE) != SESSION_ENDED)
        r = read_more(tracer, error);
    if (r == 0 && tracer->ended)
        return error_restarted(error);

    /* Deleting the profile makes the daemon send what it still holds, and then the last line. */
    if (r == 0)
        r = session_settle(session, &tracer->totals, error);
    own_profile_done(&session->profile);
    while (r == 0 && !has_enough(tracer) && !tracer->ended)
        r = read_more(tracer, error);
    return r;
}

/* What the probe itself missed or was disturbed by never reaches the stream. */
static void print_caveats(Tracer *tracer) {
    const Report *totals = tracer->totals;
    Output *output = &tracer->session.output;

    caveats_print(totals, &tracer->said, output);
    output_flush(output, NULL);

    /* A notice among lines of JSON would not be JSON. */
    if (output->format == OUTPUT_JSON && output->is_stderr)
        return;
    for (const ReportLoss *loss = totals->lost.causes; loss < totals->lost.causes + totals->lost.n_causes;
         loss++)
        notice("%.0f call%s no line, because %s", loss->count, loss->count == 1 ? " has" : "s have",
               loss->reason);
    if (tracer->n_lost > 0)
        notice("lost %" PRIu64 " of %" PRIu64 " records: they came faster than they were read. "
               "Name fewer syscalls, or add --over or --measure N.",
               tracer->n_lost, tracer->n_lost + tracer->n_shown);
}

static int check_options(const Options *options, Error *error) {
    for (size_t i = 0; i < options->over.count; i++) {
        AUTO_FREE char *event = NULL;
        uint64_t amount;
        const int r = parse_threshold(options->over.items[i], &event, &amount, error);
        if (r < 0) {
            error_prefix(error, "--over: ");
            return r;
        }
    }
    if (option_given(options, OPTION_QUANTA) && options->arguments.count + options->exclude.count > 0)
        return error_set(error, EINVAL, "usage", "--quanta is about threads, and takes no syscalls");
    return 0;
}

static int run(const Options *given, Error *error) {
    /* A trace shows no stacks, so the sampler would only add to the calls. */
    Options unsampled = *given;
    const Options *options = &unsampled;
    unsampled.given |= OPTION_BIT(OPTION_FREQUENCY);

    CLEANUP(tracer_done) Tracer tracer = {.options = options, .session = SESSION_INIT, .stream = STREAM_INIT};
    Session *session = &tracer.session;

    int r = check_options(options, error);
    if (r == 0)
        r = session_open(session, options, error);
    if (r == 0)
        r = session_prepare(session, 0, error);
    if (r == 0)
        r = find_own_pids(&tracer, error);
    if (r == 0)
        r = open_stream(&tracer, error);
    if (r == 0)
        r = follow(&tracer, error);
    if (r != 0)
        return session_fail(session, r, error);

    print_caveats(&tracer);
    return session_finish(session);
}

const Command command_trace = {
    .name = "trace",
    .usage = "[OPTION...] [SYSCALL...] [-- COMMAND...]",
    .summary = "Print a line for each call, with what it cost",
    .details = "Targets are as for 'pmusys stat'. No daemon is needed. For example:\n"
               "  pmusys trace openat --over cpu-time=20us -- make\n"
               "  pmusys trace --quanta -p 1234\n",
    .options = OPTIONS_SCOPE | OPTION_BIT(OPTION_MEASURE) | OPTION_BIT(OPTION_DURATION) |
               OPTION_BIT(OPTION_STRICT) | OPTION_BIT(OPTION_OVER) | OPTION_BIT(OPTION_QUANTA) |
               OPTION_BIT(OPTION_CROSSINGS) | OPTIONS_OUTPUT | OPTION_BIT(OPTION_SOCKET),
    .takes_command = true,
    .run = run,
};
