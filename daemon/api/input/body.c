#include "daemon/api/input/body.h"

#include <json-c/json.h>
#include <string.h>

#include "daemon/api/input/field.h"
#include "daemon/api/limits.h"

#define BODY(member) .offset = offsetof(ProfileBody, member)
#define EXAMPLE "{\"pids\": [1234], \"events\": [\"cycles\"]}"

DEFINE_CLEANUP(json_object, json_object_put)
DEFINE_CLEANUP(json_tokener, json_tokener_free)

static const Field fields[] = {
    {"name", FIELD_TEXT, BODY(name)},
    {"events", FIELD_JOINED, BODY(spec.events)},
    {"syscalls", FIELD_JOINED, BODY(syscalls)},
    {"exclude", FIELD_JOINED, BODY(exclude)},
    {"by", FIELD_KEYS, BODY(by)},
    {"pids", FIELD_PIDS, BODY(spec.pids)},
    {"tids", FIELD_PIDS, BODY(spec.tids)},
    {"cgroups", FIELD_TEXTS, BODY(spec.cgroups)},
    {"containers", FIELD_TEXTS, BODY(spec.containers)},
    {"units", FIELD_TEXTS, BODY(spec.units)},
    {"comms", FIELD_TEXTS, BODY(spec.comms)},
    {"cpus", FIELD_CPUS, BODY(spec.cpus)},
    {"regions", FIELD_TEXTS, BODY(spec.regions)},
    {"measure", FIELD_MEASURE, BODY(spec.measure)},
    {"max_rows", FIELD_NUMBER, BODY(spec.max_rows), .min = 1, .max = PROFILE_ROWS_MAX},
    {"frequency", FIELD_NUMBER, BODY(spec.frequency), .max = PROFILE_HZ_MAX},
    {"stack_event", FIELD_TEXT, BODY(spec.stack_event)},
    {"from_exec", FIELD_FLAG, BODY(spec.from_exec)},
    {"strict", FIELD_FLAG, BODY(spec.strict)},
    {"pin", FIELD_FLAG, BODY(spec.pin)},
    {"events_from", FIELD_NUMBER, BODY(spec.events_from), .min = 1, .max = PROFILE_EVENTS_MAX},
    {"idle_seconds", FIELD_NUMBER, BODY(idle_seconds), .min = 1, .max = LEASE_IDLE_SECONDS_MAX},
    {"owner_exit", FIELD_FLAG, BODY(owner_exit)},
    {"pid_namespace", FIELD_NUMBER, BODY(spec.pid_namespace), .max = UINT32_MAX},
    {0},
};

static int parse_object(const char *text, size_t length, json_object **ret, Error *error) {
    static const char bom[] = "\xef\xbb\xbf";
    const size_t start = length >= strlen(bom) && memcmp(text, bom, strlen(bom)) == 0 ? strlen(bom) : 0;

    if (length > BODY_BYTES_MAX)
        return error_set(error, E2BIG, "body-too-large", "the body is longer than the limit of %d bytes",
                         BODY_BYTES_MAX);
    /* json-c would end the text at the one, and a member's name at the other. */
    if (memchr(text, '\0', length) || memmem(text, length, "\\u0000", strlen("\\u0000")))
        return error_set(error, EINVAL, "bad-json", "the body holds a NUL character; it must be UTF-8 text");

    CLEANUP(json_tokener_freep) json_tokener *tokener = json_tokener_new_ex(JSON_DEPTH_MAX);
    if (!tokener)
        return error_no_memory(error);
    json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
    CLEANUP(json_object_putp)
    json_object *object = json_tokener_parse_ex(tokener, text + start, (int)(length - start));

    const enum json_tokener_error failure = json_tokener_get_error(tokener);
    if (failure == json_tokener_error_depth)
        return error_set(error, E2BIG, "limit", "the body nests deeper than the limit of %d levels",
                         JSON_DEPTH_MAX);
    if (failure != json_tokener_success && failure != json_tokener_continue)
        return error_set(error, EINVAL, "bad-json", "the body is not JSON: %s at byte %zu",
                         json_tokener_error_desc(failure), start + json_tokener_get_parse_end(tokener) + 1);
    if (!json_object_is_type(object, json_type_object))
        return error_set(error, EINVAL, "bad-json", "the body must be one whole JSON object, such as %s",
                         EXAMPLE);
    *ret = TAKE_PTR(object);
    return 0;
}

static int store_scalar(const Field *field, json_object *value, ProfileBody *body, Error *error) {
    const json_type type = json_object_get_type(value);

    if (type == json_type_null || type == json_type_array || type == json_type_object ||
        (type == json_type_boolean && field->type != FIELD_FLAG))
        return error_set(error, EINVAL, "bad-value", "%s: a JSON %s is not a value for it; it takes %s",
                         field->name, json_type_to_name(type),
                         field_is_list(field) ? "an array of strings or numbers" : "one plain value");

    const char *text = json_object_get_string(value);
    if (!text)
        return error_no_memory(error);
    /* An empty list is everything, which a script with an unset variable does not mean. */
    if (text[strspn(text, LIST_SEPARATORS)] == '\0')
        return error_set(error, EINVAL, "bad-value",
                         "%s: an empty string is not a value for it; leave it out", field->name);
    return field_store(field, text, body, error);
}

static int store_member(const char *name, json_object *value, ProfileBody *body, Error *error) {
    const Field *field;

    int r = field_find(fields, "member", name, &field, error);
    if (r < 0 || !value)
        return r;
    if (!field_is_list(field) || !json_object_is_type(value, json_type_array))
        return store_scalar(field, value, body, error);

    for (size_t i = 0; r >= 0 && i < json_object_array_length(value); i++)
        r = store_scalar(field, json_object_array_get_idx(value, i), body, error);
    return r;
}

int profile_body_parse(const char *text, size_t length, ProfileBody *body, Error *error) {
    CLEANUP(json_object_putp) json_object *object = NULL;
    ProfileSpec *spec = &body->spec;

    profile_spec_init(spec, "");
    int r = parse_object(text, length, &object, error);
    if (r < 0)
        return r;
    json_object_object_foreach(object, name, value) {
        r = store_member(name, value, body, error);
        if (r < 0)
            return r;
    }

    if (json_object_object_get(object, "by"))
        spec->keys = key_list_mask(&body->by);
    if (body->name) {
        r = profile_name_check(body->name, error);
        if (r < 0)
            return r;
        snprintf(spec->name, sizeof(spec->name), "%s", body->name);
    }
    return syscall_set_parse(body->syscalls, body->exclude, &spec->syscalls, error);
}

void profile_body_done(ProfileBody *body) {
    profile_spec_done(&body->spec);
    free(body->name);
    free(body->syscalls);
    free(body->exclude);
    *body = (ProfileBody){0};
}
