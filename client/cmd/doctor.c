#include <string.h>

#include "client/cmd/command.h"
#include "client/cmd/verify.h"
#include "client/link/connection.h"
#include "client/link/inspect.h"
#include "client/output/wrap.h"
#include "lib/util/exit-status.h"

#define STATUS_WIDTH 9
#define NAME_WIDTH 21

typedef struct Status {
    const char *name;
    const char *color;
    int exit_status;
    const char *verdict;
} Status;

/* The gravest first. */
static const Status statuses[] = {
    {"failed", "1;31", EX_UNAVAILABLE, "pmusys cannot measure on this machine."},
    {"denied", "1;31", EX_NOPERM, "pmusys cannot measure with these privileges."},
    {"warning", "33", 0, "pmusys can measure here, within the limits above."},
    {"ok", "32", 0, "pmusys can measure here."},
    {"skipped", "2", 0, "Nothing was checked."},
};

static const Status *status_of(const json_object *check) {
    for (size_t i = 0; i < ARRAY_SIZE(statuses); i++)
        if (strcmp(statuses[i].name, inspect_text(check, "status")) == 0)
            return &statuses[i];
    return &statuses[0];
}

static const Status *gravest_status(const json_object *checks) {
    const Status *gravest = &statuses[ARRAY_SIZE(statuses) - 1];
    for (size_t i = 0; i < json_length(checks); i++)
        gravest = MIN(gravest, status_of(json_object_array_get_idx(checks, i)));
    return gravest;
}

static void set_text(json_object *check, const char *key, const char *text) {
    if (text)
        json_object_object_add(check, key, json_object_new_string(text));
}

/* One who may use the daemon needs no privilege of their own. */
static void excuse_denials(json_object *checks) {
    for (size_t i = 0; i < json_length(checks); i++) {
        json_object *check = json_object_array_get_idx(checks, i);
        if (status_of(check)->exit_status == EX_NOPERM) {
            set_text(check, "status", "warning");
            set_text(check, "fix",
                     "None is needed to use the daemon. For the self-test, run 'sudo pmusys doctor'.");
        }
    }
}

/* Returns whether it serves this user. */
static bool check_daemon(const Connection *connection, json_object *check) {
    CLEANUP(json_object_putp) json_object *status = NULL;
    Error error = {0};
    const char *path = connection->address.sun_path;
    const int r = connection_asks_for_private(connection)
                      ? -ENOENT
                      : connection_request_json(connection, "GET", "/v1/status", NULL, &status, &error);

    char detail[sizeof(error.message)];
    const char *fix = NULL;
    if (r == -ENOENT || r == -ECONNREFUSED) {
        snprintf(detail, sizeof(detail), "none at %s; stat, top and trace can start their own", path);
    } else if (r < 0) {
        snprintf(detail, sizeof(detail), "%s", error.message);
        fix = strcmp(error.code, "not-permitted") == 0
                  ? "Join the socket's group ('sudo usermod -aG pmusys $USER'), and log in again."
                  : "See 'journalctl -u pmusysd'.";
    } else {
        const double floor = json_number(json_member(status, "overhead"), "floor");
        const int length = snprintf(detail, sizeof(detail), "pmusysd %.20s answers at %s",
                                    inspect_text(status, "version"), path);
        if (floor > 0)
            snprintf(detail + length, sizeof(detail) - (size_t)length,
                     "; its tracepoints take %.3f%% of all CPU time", 100 * floor);
        if (strcmp(inspect_text(status, "version"), PMUSYS_VERSION) != 0)
            fix = "This is pmusys " PMUSYS_VERSION ". After an upgrade, run 'systemctl restart pmusysd'.";
    }

    set_text(check, "name", "daemon");
    set_text(check, "status", fix ? "warning" : "ok");
    set_text(check, "detail", detail);
    set_text(check, "fix", fix);
    return r == 0;
}

static void print_check(Output *output, const json_object *check) {
    static const char fix_label[] = "Fix: ";
    const Status *status = status_of(check);
    const bool beside = wrap_has_room(output, STATUS_WIDTH + NAME_WIDTH);
    const int indent = beside ? STATUS_WIDTH + NAME_WIDTH : 2;

    if (output->color)
        fprintf(output->file, "\033[%sm", status->color);
    fprintf(output->file, "%-*s%s", STATUS_WIDTH, status->name, output->color ? "\033[0m" : "");
    fprintf(output->file, "%-*s%s", beside ? NAME_WIDTH : 0, inspect_text(check, "name"),
            beside ? "" : "\n  ");
    wrap_print(output, inspect_text(check, "detail"), indent, indent);
    if (json_text(check, "fix")) {
        fprintf(output->file, "%*s%s", indent, "", fix_label);
        wrap_print(output, json_text(check, "fix"), indent + strlen(fix_label), indent);
    }
}

static int examine(const Options *options, json_object **ret, Error *error) {
    CLEANUP(json_object_putp) json_object *answer = NULL;
    Connection connection;
    int r = connection_init(&connection, options, error);
    if (r == 0)
        r = inspect("doctor", NULL, &answer, error);
    if (r < 0)
        return r;

    json_object *checks = json_member(answer, "checks");
    if (json_length(checks) == 0)
        return error_set(error, EIO, "no-daemon",
                         "pmusysd made no checks. Is it of the same version as pmusys?");
    json_object *check = json_object_new_object();
    if (!check || json_object_array_add(checks, check) < 0) {
        json_object_put(check);
        return error_no_memory(error);
    }

    if (check_daemon(&connection, check))
        excuse_denials(checks);
    *ret = TAKE_PTR(answer);
    return 0;
}

static int run(const Options *options, Error *error) {
    CLEANUP(output_done) Output output = {0};
    CLEANUP(json_object_putp) json_object *answer = NULL;

    int r = options_expect_arguments(options, 0, 0, "nothing", error);
    if (r == 0)
        r = output_open(&output, options, STDOUT_FILENO, error);
    if (r == 0 && option_given(options, OPTION_VERIFY))
        return verify_show(&output, error);
    if (r == 0)
        r = examine(options, &answer, error);
    if (r < 0)
        return r;

    const json_object *checks = json_member(answer, "checks");
    const Status *gravest = gravest_status(checks);
    if (output.format == OUTPUT_JSON) {
        json_object_object_add(answer, "ok", json_object_new_boolean(gravest->exit_status == 0));
        r = inspect_print_json(answer, &output, error);
    } else {
        for (size_t i = 0; i < json_length(checks); i++)
            print_check(&output, json_object_array_get_idx(checks, i));
        fputc('\n', output.file);
        output_line(&output, "%s", gravest->verdict);
    }
    if (r == 0)
        r = output_flush(&output, error);
    return r < 0 ? r : gravest->exit_status;
}

const Command command_doctor = {
    .name = "doctor",
    .usage = "[OPTION...]",
    .summary = "Check what works on this machine, and say how to fix the rest",
    .details = "It needs no daemon. As root it also measures a process whose counts are known.\n"
               "It exits with 0 if pmusys can measure, 77 if that takes more privilege, and\n"
               "69 if it cannot. With --verify it exits with 1 if a figure is off.\n",
    .options = OPTION_BIT(OPTION_VERIFY) | OPTION_BIT(OPTION_JSON) | OPTION_BIT(OPTION_OUTPUT) |
               OPTION_BIT(OPTION_SOCKET),
    .run = run,
};
