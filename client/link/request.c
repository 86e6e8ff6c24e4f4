#include "client/link/request.h"

#include "lib/util/clock.h"
#include "lib/util/wall-time.h"
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

/* Adds text, percent-encoded. */
static void path_add_text(Buffer *path, const char *text) {
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._~,";

    for (const char *c = text; *c; c++)
        if (strchr(plain, *c))
            buffer_add_bytes(path, c, 1);
        else
            buffer_printf(path, "%%%02X", (unsigned char)*c);
}

void path_of_profile(Buffer *path, const char *profile) {
    buffer_clear(path);
    buffer_add(path, "/v1/profiles/");
    path_add_text(path, profile);
}

void path_add_parameter(Buffer *path, const char *key, const char *value) {
    if (!value || !*value)
        return;
    buffer_printf(path, "%c%s=", strchr(buffer_text(path), '?') ? '&' : '?', key);
    path_add_text(path, value);
}

/* Adds the items with commas between them. */
static void join_texts(Buffer *buffer, const StringList *list) {
    for (size_t i = 0; i < list->count; i++)
        buffer_printf(buffer, "%s%s", i > 0 ? "," : "", list->items[i]);
}

static void add_joined(Buffer *path, const char *key, const StringList *list) {
    CLEANUP(buffer_done) Buffer text = {0};

    join_texts(&text, list);
    path_add_parameter(path, key, text.data);
    path->failed |= text.failed;
}

static void add_each(Buffer *path, const char *key, const StringList *list) {
    for (size_t i = 0; i < list->count; i++)
        path_add_parameter(path, key, list->items[i]);
}

static void add_number(Buffer *path, const char *key, uint64_t number) {
    char text[24];

    snprintf(text, sizeof(text), "%" PRIu64, number);
    path_add_parameter(path, key, text);
}

static void add_ids(Buffer *path, const char *key, const IdList *list) {
    for (size_t i = 0; i < list->count; i++)
        if (i == 0)
            add_number(path, key, list->items[i]);
        else
            buffer_printf(path, ",%" PRIu32, list->items[i]);
}

uint64_t own_pid_namespace(void) {
    struct stat status;
    return stat("/proc/self/ns/pid", &status) == 0 ? status.st_ino : 0;
}

void path_add_filters(Buffer *path, const Options *options) {
    add_joined(path, "syscalls", &options->arguments);
    add_joined(path, "exclude", &options->exclude);
    add_joined(path, "events", &options->events);
    add_ids(path, "pid", &options->pids);
    add_ids(path, "tid", &options->tids);
    add_ids(path, "cpu", &options->cpus);
    add_each(path, "comm", &options->comms);
    add_each(path, "cgroup", &options->cgroups);
    add_each(path, "unit", &options->units);
    add_each(path, "container", &options->containers);
}

/* Returns the time. What is no time goes as it is, for the daemon to judge. */
static int64_t add_bound(Buffer *path, const char *key, const char *text, int64_t after_ms) {
    int64_t ms = 0;
    IsoTime time;

    const bool is_time =
        text && wall_time_is_meant(text) && wall_time_parse(text, wall_time_now(), after_ms, &ms, NULL) == 0;
    path_add_parameter(path, key, is_time ? iso_time((uint64_t)ms * NS_PER_MS, &time) : text);
    return ms;
}

void path_add_window(Buffer *path, const Options *options) {
    add_bound(path, "until", options->until, add_bound(path, "since", options->since, 0));
}

void path_add_rows(Buffer *path, const Options *options) {
    for (size_t i = 0; i < options->by.count; i++)
        if (i == 0)
            path_add_parameter(path, "by", key_name(options->by.items[i]));
        else
            buffer_printf(path, ",%s", key_name(options->by.items[i]));

    path_add_parameter(path, "sort", options->sort);
    if (options->limit > 0)
        add_number(path, "limit", options->limit);
    if (option_given(options, OPTION_HIST))
        add_number(path, "hist", 1);
    if (option_given(options, OPTION_PER_THREAD))
        add_number(path, "thread_totals", 1);
    if (options->given & OPTIONS_STACKS)
        add_number(path, "stacks", 1);
}

int report_fetch_text(const Connection *connection, const Buffer *path, Buffer *reply, Error *error) {
    CLEANUP(buffer_done) Buffer full = {0};

    buffer_add(&full, buffer_text(path));
    path_add_namespace(&full);
    if (path->failed || full.failed)
        return error_no_memory(error);
    return connection_request(connection, "GET", full.data, NULL, reply, error);
}

void path_add_namespace(Buffer *path) {
    const uint64_t inode = own_pid_namespace();
    if (inode > 0)
        add_number(path, "pid_namespace", inode);
}

int report_fetch(const Connection *connection, const Buffer *path, Report **ret, Error *error) {
    CLEANUP(buffer_done) Buffer reply = {0};

    const int r = report_fetch_text(connection, path, &reply, error);
    return r < 0 ? r : report_parse(buffer_text(&reply), reply.length, "pmusysd's report", ret, error);
}

static int mark_request(const Connection *connection, const char *method, const char *profile,
                        const char *mark, Error *error) {
    CLEANUP(buffer_done) Buffer path = {0};

    path_of_profile(&path, profile);
    buffer_add(&path, "/marks/");
    path_add_text(&path, mark);
    return path.failed ? error_no_memory(error)
                       : connection_request(connection, method, path.data, NULL, NULL, error);
}

int mark_set(const Connection *connection, const char *profile, const char *mark, Error *error) {
    return mark_request(connection, "PUT", profile, mark, error);
}

int mark_delete(const Connection *connection, const char *profile, const char *mark, Error *error) {
    return mark_request(connection, "DELETE", profile, mark, error);
}

int error_restarted(Error *error) {
    return error_set(error, ESTALE, "no-daemon",
                     "the totals are gone: pmusysd was restarted, or the profile was changed or deleted. "
                     "See 'journalctl -u pmusysd'.");
}

int explain_restart(int r, const char *code, Error *error) {
    return strcmp(error->code, code) == 0 ? error_restarted(error) : r;
}
