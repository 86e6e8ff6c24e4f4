#include "daemon/api/input/parameters.h"

#include "daemon/api/input/field.h"

#define REPORT(member) .offset = offsetof(ReportParameters, member)
#define TRACE(member) .offset = offsetof(TraceQuery, member)

/* What a report, its stacks alone and a series all take. */
/* clang-format off */
#define SELECTION_FIELDS \
    {"syscalls", FIELD_JOINED, REPORT(syscalls)}, \
    {"exclude", FIELD_JOINED, REPORT(exclude)}, \
    {"since", FIELD_TEXT, REPORT(since)}, \
    {"until", FIELD_TEXT, REPORT(until)}, \
    {"pid", FIELD_PIDS, REPORT(query.pids)}, \
    {"tid", FIELD_PIDS, REPORT(query.tids)}, \
    {"comm", FIELD_TEXTS, REPORT(query.comms)}, \
    {"cgroup", FIELD_TEXTS, REPORT(query.cgroups)}, \
    {"container", FIELD_TEXTS, REPORT(query.containers)}, \
    {"unit", FIELD_TEXTS, REPORT(query.units)}, \
    {"cpu", FIELD_CPUS, REPORT(query.cpus)}, \
    {"pid_namespace", FIELD_NUMBER, REPORT(query.viewer.pid_namespace), .max = UINT32_MAX}
/* clang-format on */

static const Field report_fields[] = {
    SELECTION_FIELDS,
    {"by", FIELD_KEYS, REPORT(query.by)},
    {"events", FIELD_JOINED, REPORT(events)},
    {"sort", FIELD_TEXT, REPORT(sort)},
    {"limit", FIELD_NUMBER, REPORT(limit), .max = UINT32_MAX},
    {"hist", FIELD_FLAG, REPORT(query.histograms)},
    {"thread_totals", FIELD_FLAG, REPORT(query.thread_totals)},
    {"stacks", FIELD_FLAG, REPORT(query.stacks)},
    {"stack_event", FIELD_TEXT, REPORT(stack_event)},
    {"versus", FIELD_TEXT, REPORT(versus)},
    {0},
};

static const Field stacks_fields[] = {
    SELECTION_FIELDS,
    {"stack_event", FIELD_TEXT, REPORT(stack_event)},
    {"format", FIELD_TEXT, REPORT(format)},
    {0},
};

static const Field series_fields[] = {
    SELECTION_FIELDS,
    {"by", FIELD_KEYS, REPORT(query.by)},
    {"event", FIELD_TEXT, REPORT(event)},
    {"step", FIELD_TEXT, REPORT(step)},
    {"limit", FIELD_NUMBER, REPORT(limit), .max = UINT32_MAX},
    {0},
};

static const Field trace_fields[] = {
    {"over", FIELD_TEXTS, TRACE(over)},
    {"quanta", FIELD_FLAG, TRACE(timeslices)},
    {"pid_namespace", FIELD_NUMBER, TRACE(viewer.pid_namespace), .max = UINT32_MAX},
    {0},
};

static const Field events_fields[] = {
    {"word", FIELD_TEXT, .offset = 0},
    {0},
};

/* A flag with no value is set. Any other parameter with none is skipped, as forms and templates send them. */
static int store_parameters(const Target *target, const Field *table, void *object, Error *error) {
    uint32_t seen = 0;

    for (size_t i = 0; i < target->n_parameters; i++) {
        const Parameter *parameter = &target->parameters[i];
        const Field *field;

        int r = field_find(table, "parameter", parameter->name, &field, error);
        if (r < 0)
            return r;
        if (!*parameter->value && field->type != FIELD_FLAG)
            continue;

        const uint32_t bit = UINT32_C(1) << (field - table);
        if ((seen & bit) && !field_is_list(field))
            return error_set(error, EINVAL, "bad-parameter", "%s is given twice, and takes one value",
                             field->name);
        seen |= bit;
        r = field_store(field, *parameter->value ? parameter->value : "yes", object, error);
        if (r < 0)
            return r;
    }
    return 0;
}

static int parse_query(const Target *target, const Field *fields, const char *path_syscalls,
                       ReportParameters *parameters, Error *error) {
    ReportQuery *query = &parameters->query;

    int r = store_parameters(target, fields, parameters, error);
    if (r < 0)
        return r;
    if (path_syscalls && parameters->syscalls)
        return error_set(error, EINVAL, "bad-parameter",
                         "the path names a syscall already. For several, use /v1/syscalls?syscalls=A,B");

    const char *syscalls = path_syscalls ? path_syscalls : parameters->syscalls;
    if (syscalls || parameters->exclude)
        r = syscall_set_parse(syscalls, parameters->exclude, &parameters->set, error);

    query->syscalls = parameters->set;
    query->events = parameters->events;
    query->since = parameters->since;
    query->until = parameters->until;
    query->sort = parameters->sort;
    query->limit = parameters->limit;
    query->stack_event = parameters->stack_event;
    query->stacks |= parameters->stack_event != NULL;
    return r;
}

int report_parameters_parse(const Target *target, const char *path_syscalls, ReportParameters *parameters,
                            Error *error) {
    return parse_query(target, report_fields, path_syscalls, parameters, error);
}

int stacks_parameters_parse(const Target *target, ReportParameters *parameters, Error *error) {
    parameters->query.stacks = true;
    return parse_query(target, stacks_fields, NULL, parameters, error);
}

int series_parameters_parse(const Target *target, ReportParameters *parameters, Error *error) {
    const int r = parse_query(target, series_fields, NULL, parameters, error);
    if (r == 0 && !parameters->since && parameters->until)
        return error_set(error, EINVAL, "bad-parameter", "a series with until= needs since= too");
    parameters->query.since = parameters->since ? parameters->since : "1h";
    return r;
}

void report_parameters_done(ReportParameters *parameters) {
    id_list_done(&parameters->query.pids);
    id_list_done(&parameters->query.tids);
    id_list_done(&parameters->query.cpus);
    string_list_done(&parameters->query.comms);
    string_list_done(&parameters->query.cgroups);
    string_list_done(&parameters->query.containers);
    string_list_done(&parameters->query.units);
    syscall_set_free(parameters->set);
    free(parameters->syscalls);
    free(parameters->exclude);
    free(parameters->events);
    free(parameters->since);
    free(parameters->until);
    free(parameters->sort);
    free(parameters->stack_event);
    free(parameters->format);
    free(parameters->versus);
    free(parameters->event);
    free(parameters->step);
    *parameters = (ReportParameters){0};
}

int trace_parameters_parse(const Target *target, TraceQuery *query, Error *error) {
    return store_parameters(target, trace_fields, query, error);
}

void trace_parameters_done(TraceQuery *query) {
    string_list_done(&query->over);
}

int events_parameters_parse(const Target *target, char **word, Error *error) {
    return store_parameters(target, events_fields, word, error);
}
