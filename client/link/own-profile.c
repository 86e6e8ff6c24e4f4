#include "client/link/own-profile.h"

#include <string.h>

#include "client/link/program.h"
#include "client/link/request.h"
#include "lib/util/file.h"
#include "lib/util/json-writer.h"
#include "lib/util/text.h"

/* The profile ends with its owner. This is for a daemon that cannot see the owner, and lets a command that
 * has been stopped for some hours go on. */
#define IDLE_SECONDS 86400

/* Adds a --region as the daemon needs it, which has another working directory and another PATH. */
static void region_add_absolute(Buffer *buffer, const char *spec) {
    const char *equals = strchr(spec, '=');
    const char *colon = strchr(spec, ':');
    const char *start = equals && colon && equals < colon ? equals + 1 : spec;
    const bool is_keyword = text_after_prefix(start, "kernel:") || text_after_prefix(start, "bpf:");
    if (colon && !is_keyword)
        colon = start + file_path_length(start);
    AUTO_FREE char *binary = colon ? strndup(start, (size_t)(colon - start)) : NULL;
    AUTO_FREE char *found = NULL;
    AUTO_FREE char *directory = get_current_dir_name();

    /* What is left as it is, such as a library's bare name, is for the daemon to find or to explain. */
    if (!binary || !directory || !*binary || binary[0] == '/' || is_keyword) {
        buffer_add(buffer, spec);
        return;
    }
    const bool here = strchr(binary, '/') || access(binary, F_OK) == 0;
    if (!here && program_find(binary, &found) < 0) {
        buffer_add(buffer, spec);
        return;
    }

    const char *path = here ? binary : found;
    buffer_add_bytes(buffer, spec, (size_t)(start - spec));
    if (path[0] != '/')
        buffer_printf(buffer, "%s/", directory);
    buffer_printf(buffer, "%s%s", path, colon);
}

static void write_texts(JsonWriter *writer, const char *key, const StringList *list) {
    if (list->count == 0)
        return;

    jw_array_begin(writer, key);
    for (size_t i = 0; i < list->count; i++)
        jw_string(writer, NULL, list->items[i]);
    jw_array_end(writer);
}

static void write_ids(JsonWriter *writer, const char *key, const IdList *list) {
    if (list->count == 0)
        return;

    jw_array_begin(writer, key);
    for (size_t i = 0; i < list->count; i++)
        jw_uint(writer, NULL, list->items[i]);
    jw_array_end(writer);
}

static void write_regions(JsonWriter *writer, const StringList *regions) {
    CLEANUP(buffer_done) Buffer spec = {0};

    jw_array_begin(writer, "regions");
    for (size_t i = 0; i < regions->count; i++) {
        buffer_clear(&spec);
        region_add_absolute(&spec, regions->items[i]);
        jw_string(writer, NULL, buffer_text(&spec));
    }
    jw_array_end(writer);
}

static void write_body(Buffer *body, const Options *options, KeyMask keys, pid_t held) {
    JsonWriter writer = {.buffer = body};
    uint32_t held_id = (uint32_t)held;

    jw_object_begin(&writer, NULL);
    write_texts(&writer, "events", &options->events);
    write_texts(&writer, "syscalls", &options->arguments);
    write_texts(&writer, "exclude", &options->exclude);
    write_texts(&writer, "cgroups", &options->cgroups);
    write_texts(&writer, "units", &options->units);
    write_texts(&writer, "containers", &options->containers);
    write_texts(&writer, "comms", &options->comms);
    write_ids(&writer, "pids", held > 0 ? &(IdList){.items = &held_id, .count = 1} : &options->pids);
    write_ids(&writer, "tids", &options->tids);
    write_ids(&writer, "cpus", &options->cpus);
    if (options->regions.count > 0)
        write_regions(&writer, &options->regions);

    jw_array_begin(&writer, "by");
    for (Key key = 0; key < KEY_COUNT; key++)
        if ((keys | KEY_BIT(KEY_SYSCALL)) & KEY_BIT(key))
            jw_string(&writer, NULL, key_name(key));
    jw_array_end(&writer);

    jw_string(&writer, "measure", options->measure ? options->measure : "all");
    if (option_given(options, OPTION_FREQUENCY))
        jw_uint(&writer, "frequency", options->frequency);
    if (options->given & OPTIONS_STACKS)
        jw_string(&writer, "stack_event", options->stack_event ? options->stack_event : "auto");
    jw_bool(&writer, "from_exec", held > 0);
    jw_bool(&writer, "strict", option_given(options, OPTION_STRICT));
    if (options->pins)
        jw_bool(&writer, "pin", true);
    if (options->events_from > 0)
        jw_uint(&writer, "events_from", options->events_from);
    jw_bool(&writer, "owner_exit", true);
    jw_uint(&writer, "idle_seconds", IDLE_SECONDS);
    const uint64_t namespace = own_pid_namespace();
    if (namespace > 0)
        jw_uint(&writer, "pid_namespace", namespace);
    jw_object_end(&writer);
}

int own_profile_create(OwnProfile *profile, const Connection *connection, const Options *options,
                       KeyMask keys, pid_t held, Error *error) {
    CLEANUP(buffer_done) Buffer body = {0};
    CLEANUP(json_object_putp) json_object *reply = NULL;

    write_body(&body, options, keys, held);
    if (body.failed)
        return error_no_memory(error);
    const int r = connection_request_json(connection, "POST", "/v1/profiles", body.data, &reply, error);
    if (r < 0)
        return r;

    const char *name = json_text(reply, "name");
    if (!name)
        return error_set(error, EPROTO, "no-daemon", "pmusysd did not name the profile that it made");
    *profile = (OwnProfile){.connection = connection, .name = strdup(name)};
    return profile->name ? 0 : error_no_memory(error);
}

void own_profile_done(OwnProfile *profile) {
    CLEANUP(buffer_done) Buffer path = {0};

    if (!profile->name)
        return;
    path_of_profile(&path, profile->name);
    if (!path.failed)
        connection_request(profile->connection, "DELETE", path.data, NULL, NULL, NULL);
    free(TAKE_PTR(profile->name));
}
