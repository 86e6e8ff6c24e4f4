#include "daemon/profile/trace.h"

#include "daemon/bpf/settings.h"
#include "daemon/bpf/sites.h"
#include "daemon/bpf/tasks.h"
#include "daemon/bpf/trace-ring.h"
#include "daemon/profile/trace-json.h"
#include "lib/report/write.h"
#include "lib/util/parse.h"

#define RING_BYTES (16U << 20)
#define RING_BYTES_FOR_USERS (4U << 20)
#define PIECE_BYTES 49152
/* For a reader in another PID namespace, the tasks are listed no more often than this. */
#define RELIST_NS (100 * NS_PER_MS)

struct Trace {
    Profile *profile; /* NULL once it is gone */
    TraceRing *ring;
    TraceFormat format;
    Buffer start;
    Buffer *output;
    size_t enough;
    uint64_t records;
    uint64_t lost_at_start;
    uint64_t lost;
    uint64_t lost_told;

    uint32_t over_columns;
    int64_t over[COLUMNS_MAX];
    /* Reading the sums cuts a running timeslice in two. Its first part waits here, by CPU, for the rest. */
    TraceRecord *parts;
    unsigned n_parts;

    bool translates;
    uint32_t pid_namespace;
    TaskList tasks;
    uint64_t listed_ns;
};

static const TaskEntry *find_task(Trace *trace, uint32_t tid) {
    const Profile *profile = trace->profile;
    const uint64_t now = monotonic_ns();

    if (profile && now - trace->listed_ns >= RELIST_NS && !task_list_find(&trace->tasks, tid)) {
        task_list_done(&trace->tasks);
        task_list_read(profile->engine->probe, profile->scope.pid_namespace, trace->pid_namespace,
                       &trace->tasks, NULL);
        trace->listed_ns = now;
    }
    return task_list_find(&trace->tasks, tid);
}

static void emit(Trace *trace, const TraceRecord *record) {
    const TaskEntry own = {.tid = record->tid, .pid = record->pid};
    const TaskEntry *task = trace->translates ? find_task(trace, record->tid) : &own;

    trace_write_record(&trace->format, record, task ? task->tid : 0, task ? task->pid : 0, trace->output);
    trace->records++;
}

/* The kernel sees only a timeslice's parts, so this filter is the daemon's. */
static void emit_timeslice(Trace *trace, TraceRecord *timeslice) {
    bool passes = trace->over_columns == 0;

    for (unsigned column = 0; column < SOURCES_MAX; column++)
        passes |= (trace->over_columns & timeslice->valid) >> column & 1 &&
                  timeslice->net[column] > trace->over[column];
    if (passes)
        emit(trace, timeslice);
    timeslice->weight = 0;
}

static void add_timeslice(Trace *trace, const TraceRecord *record) {
    TraceRecord *held = &trace->parts[record->cpu % trace->n_parts];

    if (held->weight != 0 && (held->tid != record->tid || held->weight != record->weight))
        emit_timeslice(trace, held);
    if (held->weight == 0)
        *held = *record;
    else {
        for (unsigned column = 0; column < SOURCES_MAX; column++)
            held->net[column] += (held->valid & record->valid) >> column & 1 ? record->net[column] : 0;
        held->valid &= record->valid;
        held->ending = record->ending;
        memcpy(held->comm, record->comm, COMM_SIZE);
    }
    if (held->ending != ENDED_CUT)
        emit_timeslice(trace, held);
}

static bool on_record(void *userdata, const TraceRecord *record) {
    Trace *trace = userdata;

    if (site_kind(record->site) == SITE_TIMESLICE)
        add_timeslice(trace, record);
    else
        emit(trace, record);
    return trace->output->length < trace->enough && !trace->output->failed;
}

static int add_threshold(Trace *trace, const Columns *columns, const char *text, Error *error) {
    AUTO_FREE char *name = NULL;
    uint64_t amount;
    size_t event;

    int r = parse_threshold(text, &name, &amount, error);
    if (r >= 0)
        r = columns_find(columns, name, &event, error);
    if (r < 0)
        return r;
    const char *reason = NULL;
    if (columns_status(columns, event, &reason) > COUNTER_PARTIAL)
        return error_set(error, EOPNOTSUPP, "not-counted", "no call can be over %.300s: %s", text, reason);

    const int column = columns_of_event(columns, event);
    const int64_t over = (int64_t)MIN(amount, INT64_MAX >> BIAS_SHIFT) << BIAS_SHIFT;
    trace->over[column] = trace->over_columns >> column & 1 ? MIN(trace->over[column], over) : over;
    trace->over_columns |= 1U << column;
    return 0;
}

static int describe(Trace *trace, const Profile *profile) {
    const Columns *columns = &profile->columns;
    JsonWriter writer = {.buffer = &trace->start};

    trace->format = (TraceFormat){.probe = profile->engine->probe, .events = report_new()};
    if (!trace->format.events)
        return -ENOMEM;
    columns_describe(columns, trace->format.events);
    for (size_t event = 0; event < columns_event_count(columns); event++)
        trace->format.columns[event] = columns_of_event(columns, event);

    jw_object_begin(&writer, NULL);
    jw_string(&writer, "type", "start");
    jw_string(&writer, "profile", profile->spec.name);
    report_write_events(trace->format.events, &writer);
    jw_object_end(&writer);
    buffer_add(&trace->start, "\n");
    return trace->start.failed || trace->format.events->out_of_memory ? -ENOMEM : 0;
}

int trace_open(Profile *profile, const TraceQuery *query, Trace **ret, Error *error) {
    Probe *probe = profile->engine->probe;

    if (!profile_counts_calls(profile))
        return error_set(error, EINVAL, "bad-parameter",
                         "profile '%s' has Measure=none, so it sees no calls to trace", profile->spec.name);
    if (profile->trace)
        return error_set(
            error, EBUSY, "trace-busy",
            "profile '%s' is being traced, and has room for one reader. Make a profile of your own",
            profile->spec.name);
    CLEANUP(trace_closep) Trace *trace = calloc(1, sizeof(Trace));
    if (!trace)
        return error_no_memory(error);
    trace->translates = !profile_shares_pids(profile, &query->viewer);
    trace->pid_namespace = pid_namespace_from_inode(query->viewer.pid_namespace);
    trace->n_parts = query->timeslices ? probe_cpu_limit(probe) : 1;
    trace->parts = calloc(trace->n_parts, sizeof(TraceRecord));
    if (!trace->parts || describe(trace, profile) < 0)
        return error_no_memory(error);

    int r = 0;
    for (size_t i = 0; r == 0 && i < query->over.count; i++)
        r = add_threshold(trace, &profile->columns, query->over.items[i], error);
    if (r == 0)
        r = trace_ring_new(probe, profile->bit, profile->spec.restricted ? RING_BYTES_FOR_USERS : RING_BYTES,
                           on_record, trace, &trace->ring, error);
    if (r < 0)
        return r;

    trace->lost_at_start = stats_map_profile(profile->stats).trace_lost;
    trace->profile = profile;
    profile->trace = trace;
    settings_set_trace(probe, profile->bit, query->timeslices ? SITE_TIMESLICE : SITE_SYSCALL,
                       query->timeslices ? 0 : trace->over_columns, trace->over);
    *ret = TAKE_PTR(trace);
    return 0;
}

static void count_lost(Trace *trace) {
    if (trace->profile)
        trace->lost = stats_map_profile(trace->profile->stats).trace_lost - trace->lost_at_start;
}

void trace_detach(Trace *trace) {
    Profile *profile = trace->profile;

    probe_flush(profile->engine->probe, profile->bit, false);
    settings_set_trace(profile->engine->probe, profile->bit, SITE_KINDS, 0, trace->over);
    trace_ring_detach(trace->ring);
    count_lost(trace);
    profile->trace = NULL;
    trace->profile = NULL;
}

void trace_close(Trace *trace) {
    if (trace->profile)
        trace_detach(trace);
    if (trace->ring)
        trace_ring_free(trace->ring);
    task_list_done(&trace->tasks);
    report_free(trace->format.events);
    buffer_done(&trace->start);
    free(trace->parts);
    free(trace);
}

static void write_count(Buffer *buffer, const char *type, uint64_t records, const uint64_t *lost) {
    JsonWriter writer = {.buffer = buffer};

    jw_object_begin(&writer, NULL);
    jw_string(&writer, "type", type);
    jw_uint(&writer, "records", records);
    if (lost)
        jw_uint(&writer, "lost", *lost);
    jw_object_end(&writer);
    buffer_add(buffer, "\n");
}

TraceState trace_read(Trace *trace, Buffer *buffer) {
    buffer_add(buffer, buffer_text(&trace->start));
    buffer_clear(&trace->start);

    trace->output = buffer;
    trace->enough = buffer->length + PIECE_BYTES;
    trace->format.clock_offset = realtime_ns() - probe_now_ns(trace->format.probe);
    const bool has_more = trace_ring_read(trace->ring);

    count_lost(trace);
    if (trace->lost > trace->lost_told)
        write_count(buffer, "lost", trace->lost - trace->lost_told, NULL);
    trace->lost_told = trace->lost;
    if (has_more || trace->profile)
        return has_more ? TRACE_MORE : TRACE_EMPTY;

    for (unsigned cpu = 0; cpu < trace->n_parts; cpu++)
        if (trace->parts[cpu].weight != 0)
            emit_timeslice(trace, &trace->parts[cpu]);
    write_count(buffer, "end", trace->records, &trace->lost);
    return TRACE_ENDED;
}
