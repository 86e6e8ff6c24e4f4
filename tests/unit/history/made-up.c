#include "tests/unit/history/made-up.h"

#include <err.h>
#include <inttypes.h>
#include <math.h>

#include "daemon/report/estimate.h"
#include "lib/report/write.h"
#include "tests/unit/random.h"

#define SYSCALLS 90
#define CALLERS 1500
#define CONTAINERS 60
#define STACKS 600
#define FRAMES 14

static const char *const events[MADE_UP_EVENTS] = {"cpu-time",         "wall-time",   "blocked-time",
                                                   "runnable-time",    "cycles",      "instructions",
                                                   "cache-references", "cache-misses"};

Source made_up_source(const char *instance, const char *boot, const char *kernel) {
    CLEANUP(report_freep) Report *report = report_new();
    Source source = {.profile = "default", .public_scope = strdup("all processes")};
    Buffer text = {0};
    if (!report || !source.public_scope)
        errx(1, "out of memory");

    snprintf(source.instance, sizeof(source.instance), "%s", instance);
    snprintf(source.boot, sizeof(source.boot), "%s", boot);
    snprintf(source.kernel, sizeof(source.kernel), "%s", kernel);
    report->profile = source.profile;
    report->instance = instance;
    report->measure = "auto";
    report->scope = source.public_scope;
    report->host = (ReportHost){"made-up", kernel, abi_name(host_abi(0)), "made-up", 64};
    report->rows.present = true;
    report->n_events = MADE_UP_EVENTS;
    for (size_t event = 0; event < MADE_UP_EVENTS; event++) {
        const size_t slot = slot_of_event(report, event);
        report->events[event] = (ReportEvent){
            .name = events[slot], .status = "counting", .unit = slot < TIME_COUNT ? "ns" : "count"};
    }
    if (!report_init_row(report, &report->totals))
        errx(1, "out of memory");
    for (ReportCursor cursor = {.report = report}; report_write_next(&cursor, &text);)
        continue;
    source.description = buffer_take(&text);
    return source;
}

void made_up_begin(Step *step, int64_t start_ms, int64_t length_ms) {
    step_init(step, MADE_UP_EVENTS);
    step->start_ms = start_ms;
    step->end_ms = start_ms + length_ms;
    step->measured_ms = length_ms;
}

void made_up_calls(Step *step, const char *syscall, const char *comm, double calls, double mean_ns) {
    const char *abi = abi_name(host_abi(0));
    double *const rows[] = {
        figures_at(&step->sections[SECTION_SYSCALLS], FIELDS(syscall, abi)),
        comm ? figures_at(&step->sections[SECTION_CALLERS], FIELDS(syscall, abi, "ok", comm, "/", "/"))
             : NULL,
    };

    for (size_t i = 0; i < ARRAY_SIZE(rows) && rows[i]; i++) {
        rows[i][ROW_CALLS] += calls;
        rows[i][ROW_MEASURED] += calls;
        rows[i][ROW_CPU_TIME] += calls * mean_ns;
    }
    figures_at(&step->sections[SECTION_HISTOGRAMS],
               FIELDS(syscall, abi, "cpu-time"))[histogram_bucket((uint64_t)mean_ns)] += calls;
}

static double uniform(Random *random) {
    return (double)random_below(random, 1000000) / 1e6;
}

/* The first few are far likelier than the rest. */
static uint64_t skewed(Random *random, uint64_t limit) {
    return (uint64_t)pow((double)limit + 1, uniform(random)) - 1;
}

static double typical(uint64_t syscall, size_t slot) {
    static const double of_time[MADE_UP_EVENTS] = {1, 3, 1.5, 0.5, 3, 2.4, 0.08, 0.006};
    return 300 * (double)(1 + syscall * 37 % 41) * of_time[slot];
}

static void add_figures(Random *random, uint64_t syscall, double calls, bool fails, double *const rows[3]) {
    const bool is_sampled = syscall < 30;
    const bool waits = syscall % 4 == 0;
    double own[WIDTH_MAX] = {
        [ROW_CALLS] = calls,
        [ROW_ERRORS] = fails ? calls : 0,
        [ROW_MEASURED] = is_sampled ? ceil(sqrt(calls)) : calls,
        [ROW_SWITCHES] = waits ? round(calls * uniform(random)) : 0,
        [ROW_BYTES] = syscall < 2 ? round(calls * 4096 * uniform(random)) : 0,
    };

    for (size_t slot = 0; slot < MADE_UP_EVENTS; slot++)
        if (waits || (slot != TIME_BLOCKED && slot != TIME_RUNNABLE)) {
            own[FIGURE_OF(slot, EVENT_TOTAL)] =
                round(calls * typical(syscall, slot) * (0.5 + uniform(random)));
            own[FIGURE_OF(slot, EVENT_BIAS)] = slot == TIME_BLOCKED ? 0 : round(calls * typical(0, slot) / 2);
        }
    for (size_t i = 0; i < 3; i++)
        for (size_t figure = 0; rows[i] && figure < FIGURE_OF(MADE_UP_EVENTS, 0); figure++)
            rows[i][figure] = figure == ROW_IS_ESTIMATED ? is_sampled : rows[i][figure] + own[figure];
}

static void add_caller(Step *step, Random *random, uint64_t syscall) {
    const uint64_t container = skewed(random, CONTAINERS);
    const uint64_t command = container * 3 + random_below(random, 3);
    const bool fails = syscall % 5 == 2 && random_below(random, 4) == 0;
    const double calls =
        ceil(4e5 * uniform(random) / pow((double)syscall + 1, 2.4) / (double)(container + 1));
    const char *name = syscall_name(host_abi(0), (int64_t)syscall) ?: "syscall_999";
    const char *abi = abi_name(host_abi(0));
    const char *result = fails ? "ENOENT" : "ok";
    Figures *callers = &step->sections[SECTION_CALLERS];
    Random names = {container};
    uint64_t ids[6];
    char comm[COMM_SIZE];
    char cgroup[256];
    char pod[64];

    for (size_t i = 0; i < ARRAY_SIZE(ids); i++)
        ids[i] = random_next(&names);
    snprintf(comm, sizeof(comm), "worker-%" PRIu64, command);
    snprintf(pod, sizeof(pod), "team%" PRIu64 "/app-%08" PRIx32 "/main", container % 7, (uint32_t)ids[0]);
    snprintf(cgroup, sizeof(cgroup),
             "/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod%016" PRIx64 "%016" PRIx64
             ".slice/cri-containerd-%016" PRIx64 "%016" PRIx64 "%016" PRIx64 "%016" PRIx64 ".scope",
             ids[0], ids[1], ids[2], ids[3], ids[4], ids[5]);
    double *const rows[] = {figures_at(&step->sections[SECTION_SYSCALLS], FIELDS(name, abi)),
                            figures_at(callers, FIELDS(name, abi, result, comm, cgroup, pod)),
                            fails ? figures_at(callers, FIELDS(name, abi, result)) : NULL};
    add_figures(random, syscall, calls, fails, rows);
    if (fails)
        figures_at(&step->sections[SECTION_FACTS], FIELDS(FACT_ERRNO, name, abi, result))[0] += calls;
}

/* Log-normal, over some six octaves. */
static void add_histograms(Step *step, Random *random, Entry *syscall) {
    double *row = syscall->figures;
    const int draws = (int)fmin(row[ROW_MEASURED], 300);
    const char *fields[2];

    entry_fields(syscall, fields, ARRAY_SIZE(fields));
    for (size_t slot = 0; slot < MADE_UP_EVENTS; slot++) {
        const double total = row[FIGURE_OF(slot, EVENT_TOTAL)];
        if (slot == TIME_BLOCKED || slot == TIME_RUNNABLE)
            continue;
        double *buckets =
            figures_at(&step->sections[SECTION_HISTOGRAMS], FIELDS(fields[0], fields[1], events[slot]));
        row[FIGURE_OF(slot, EVENT_ERROR)] = row[ROW_IS_ESTIMATED] * total * 0.05 * uniform(random);
        for (int i = 0; i < draws; i++) {
            const double octaves = 2 * (uniform(random) + uniform(random) + uniform(random)) - 3;
            buckets[histogram_bucket((uint64_t)(total / row[ROW_CALLS] * exp2(octaves)))] +=
                row[ROW_CALLS] / draws;
        }
    }
}

/* Paths share their first frames, as real ones do. */
static void add_stack(Step *step, Random *random) {
    static const char *const words[] = {"tcp",  "vfs",    "ext4", "page", "sock",  "alloc", "lock", "copy",
                                        "xmit", "lookup", "free", "skb",  "cache", "write", "wake", "task"};
    const uint64_t syscall = skewed(random, 30);
    const char *root = syscall_name(host_abi(0), (int64_t)syscall) ?: "syscall_999";
    const char *fields[FIELD_FRAMES + FRAMES] = {"cpu-clock", "ns", root, ""};
    const size_t depth = 3 + random_below(random, FRAMES - 2);
    const double samples = 1 + (double)skewed(random, 40);
    char frames[FRAMES][40];
    Random path = {syscall};

    for (size_t i = 0; i < depth; i++) {
        path.state += i > 1 ? skewed(random, 3) : 0;
        const uint64_t bits = random_next(&path);
        snprintf(frames[i], sizeof(frames[i]), "%s_%s_%s", words[bits % 16], words[bits / 16 % 16],
                 words[bits / 256 % 16]);
        fields[FIELD_FRAMES + i] = frames[i];
    }
    double *const pairs[] = {
        figures_at(&step->sections[SECTION_STACKS], fields, SUMMARY_FIELDS),
        figures_at(&step->sections[SECTION_STACKS], fields, FIELD_FRAMES + depth),
        figures_at(&step->sections[SECTION_FACTS],
                   FIELDS(FACT_PART, root, abi_name(host_abi(0)), depth % 5 == 0 ? "entry" : "syscalls")),
        figures_at(&step->sections[SECTION_FACTS], FIELDS(FACT_SCOPE, "cpu-time")),
    };
    for (size_t i = 0; i < ARRAY_SIZE(pairs); i++) {
        pairs[i][0] += samples * 10309278;
        pairs[i][1] += i + 1 < ARRAY_SIZE(pairs) ? samples : 0;
    }
}

void made_up_busy(Step *step) {
    Random random = {(uint64_t)step->start_ms};

    for (uint64_t i = 0; i < CALLERS; i++)
        add_caller(step, &random, i < SYSCALLS ? i : skewed(&random, SYSCALLS));
    FOR_EACH_ENTRY(entry, &step->sections[SECTION_SYSCALLS])
    add_histograms(step, &random, entry);
    for (size_t i = 0; i < STACKS; i++)
        add_stack(step, &random);
}
