#include "daemon/bpf/calibration/trial.h"

#include <math.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "daemon/bpf/skeleton.h"
#include "daemon/bpf/tasks.h"
#include "daemon/bpf/tracepoints.h"
#include "lib/events/cpu-model.h"
#include "lib/util/clock.h"

/* It has a name, so a seccomp filter can allow it, and does nothing on both architectures. */
#define EMPTY_CALL SYS_nfsservctl

#define WARM_UP 16
/* Every 48th call on arm64 also refills the kernel's random numbers, at the cost of two empty windows. That
 * is part of the mean and no outlier, so what is left out as interrupted is a whole batch of that many. */
#define BATCH 48
#define BATCHES 5
#define WARM_SAMPLES (BATCH * BATCHES)
/* The larger the caches, the fewer cold calls are made, since emptying them slows everybody. */
#define COLD_SAMPLES_MIN 5
#define COLD_SAMPLES_MAX 11
#define EVICTION_BYTES_MIN ((size_t)8 << 20)
#define EVICTION_BYTES_MAX ((size_t)512 << 20)
#define TIMING_BATCHES 15
#define TIMING_CALLS 100
#define WHOLE_ROUNDS 15
#define NO_CALIBRATOR UINT32_MAX

static int compare_doubles(const void *a, const void *b) {
    return ORDER(*(const double *)a, *(const double *)b);
}

static double trimmed_mean(double *values, size_t count) {
    const size_t cut = (count + 5) / 10;
    double sum = 0;

    qsort(values, count, sizeof(double), compare_doubles);
    for (size_t i = cut; i < count - cut; i++)
        sum += values[i];
    return sum / (double)(count - 2 * cut);
}

double median(double *values, size_t count) {
    qsort(values, count, sizeof(double), compare_doubles);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

static double median_of_batches(const double *values, size_t count) {
    const size_t size = count < BATCH ? 1 : BATCH;
    double means[BATCH] = {0};

    for (size_t i = 0; i < count / size * size; i++)
        means[i / size] += values[i] / (double)size;
    return median(means, count / size);
}

void trial_watch_call(Probe *probe, long number, uint16_t period) {
    Site *site = &probe->config->sites[FIRST_NATIVE_SITE + number];
    site->periods[CALIBRATION] = period;
    site->profiles = period ? site->profiles | CALIBRATION_BIT : site->profiles & ~CALIBRATION_BIT;
    site->watch = site->profiles;
}

static double time_batch(long number) {
    syscall(number); /* which takes up any change of scope */
    const uint64_t start = monotonic_ns();
    for (unsigned call = 0; call < TIMING_CALLS; call++)
        syscall(number);
    return (double)(monotonic_ns() - start) / TIMING_CALLS;
}

/* In batches, and by the median, since an interrupt takes as long as many calls. */
static double time_calls(long number) {
    double batches[TIMING_BATCHES];

    for (size_t i = 0; i < TIMING_BATCHES; i++)
        batches[i] = time_batch(number);
    return median(batches, TIMING_BATCHES);
}

static void set_calibrator(Probe *probe, uint32_t tid) {
    probe->config->calibrator = tid;
    skeleton_publish(probe);
}

/* A drift in the machine's speed would swamp this cost, so the batches take turns. Leaves this thread the
 * calibrator. */
static double time_counting(Probe *probe) {
    double gaps[TIMING_BATCHES];

    trial_watch_call(probe, SYS_getppid, UINT16_MAX);
    for (size_t i = 0; i < TIMING_BATCHES; i++) {
        set_calibrator(probe, NO_CALIBRATOR);
        const double out_of_scope = time_batch(SYS_getppid);
        set_calibrator(probe, (uint32_t)gettid());
        gaps[i] = time_batch(SYS_getppid) - out_of_scope;
    }
    trial_watch_call(probe, SYS_getppid, 0);
    return MAX(median(gaps, TIMING_BATCHES), 0);
}

int trial_init(Probe *probe, Error *error) {
    probe->config->daemon_namespace = pid_namespace_own();
    if (probe->config->daemon_namespace != 0 && !probe->features.can_read_kernel)
        return error_set(error, EPERM, "not-permitted",
                         "under kernel lockdown pmusysd cannot run inside a PID namespace. Run it outside.");
    probe->config->calibrator = NO_CALIBRATOR;
    return 0;
}

int trial_attach(Probe *probe, BaseCost *ret, Error *error) {
    set_calibrator(probe, NO_CALIBRATOR);
    const double untraced = time_calls(SYS_getppid);
    const int r = tracepoints_attach(probe, error);
    if (r < 0)
        return r;
    ret->empty = time_calls(EMPTY_CALL);
    ret->floor = MAX(time_calls(SYS_getppid) - untraced, 0);
    ret->counting = time_counting(probe);
    return 0;
}

typedef struct Samples {
    double values[SOURCES_MAX][WARM_SAMPLES];
    size_t counts[SOURCES_MAX];
    size_t count;
    uint64_t batch_ns; /* of the fastest */
} Samples;

size_t trial_eviction_bytes(void) {
    return MIN(MAX(cpu_cache_bytes((unsigned)MAX(sched_getcpu(), 0)), EVICTION_BYTES_MIN),
               EVICTION_BYTES_MAX);
}

static void evict_caches(volatile char *memory, size_t bytes) {
    for (size_t i = 0; i < bytes; i += CACHE_LINE)
        memory[i]++;
}

static void take_samples(const Probe *probe, TrialKind kind, char *memory, size_t bytes, Samples *samples) {
    const volatile HiddenWindow *last = &probe->bpf->bss->probe_stats.hidden[SITE_SYSCALL];
    const size_t wanted =
        memory ? MAX(COLD_SAMPLES_MAX * EVICTION_BYTES_MIN / bytes, COLD_SAMPLES_MIN) : WARM_SAMPLES;
    const pid_t self = getpid();
    uint64_t start = 0;

    for (size_t i = 0; i < WARM_UP + 2 * wanted && samples->count < wanted; i++) {
        if (memory && i >= WARM_UP)
            evict_caches(memory, bytes);
        const uint64_t count = last->count;
        if (i % BATCH == 0) {
            const uint64_t now = monotonic_ns();
            samples->batch_ns = MIN(samples->batch_ns, now - start);
            start = now;
        }
        if (kind == TRIAL_WARM || kind == TRIAL_COLD)
            syscall(EMPTY_CALL);
        else
            syscall(SYS_kill, self, SIGURG);

        if (i < WARM_UP || last->count != count + 1 || last->switches != (kind == TRIAL_SWITCHED))
            continue;
        samples->count++;
        for (unsigned source = 0; source < SOURCES_MAX; source++)
            if (last->valid >> source & 1)
                samples->values[source][samples->counts[source]++] = (double)last->raw[source];
    }
}

int trial_run(Probe *probe, TrialKind kind, Trial *ret, Error *error) {
    const long number = kind == TRIAL_WARM || kind == TRIAL_COLD ? EMPTY_CALL : SYS_kill;
    struct bpf_link *rehearsal = NULL;
    const size_t bytes = kind == TRIAL_COLD ? trial_eviction_bytes() : 0;
    char *memory = NULL;
    Samples samples = {.batch_ns = UINT64_MAX};

    if (kind == TRIAL_COLD) {
        memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
        if (memory == MAP_FAILED)
            return error_no_memory(error);
    } else if (kind == TRIAL_SWITCHED) {
        rehearsal = bpf_program__attach(probe->bpf->progs.pmusys_rehearse);
        if (!rehearsal)
            return probe_error(error, errno, "measure the probe's own cost");
    }
    trial_watch_call(probe, number, 1);
    take_samples(probe, kind, memory, bytes, &samples);
    trial_watch_call(probe, number, 0);
    bpf_link__destroy(rehearsal);
    if (memory)
        munmap(memory, bytes);

    if (samples.count == 0)
        return error_set(
            error, ENODATA, "probe-failed",
            "cannot measure the probe's own cost: it saw none of pmusysd's calls of %s. A seccomp "
            "filter, such as SystemCallFilter=, must allow that call.",
            number == EMPTY_CALL ? "nfsservctl" : "kill");
    *ret = (Trial){.call_ns = (double)samples.batch_ns / BATCH};
    for (unsigned source = 0; source < SOURCES_MAX; source++)
        if (samples.counts[source] * 2 > samples.count) {
            ret->means[source] = median_of_batches(samples.values[source], samples.counts[source]);
            ret->typical[source] = trimmed_mean(samples.values[source], samples.counts[source]);
            ret->valid |= 1U << source;
        }
    return 0;
}

static void read_sources(const CounterPool *pool, unsigned cpu, double ret[static SOURCES_MAX]) {
    for (unsigned i = 0; i < COUNTERS_MAX; i++) {
        const Counter *counter = counter_pool_at(pool, i);
        uint64_t count = 0;
        ret[i] = counter && counter_read(counter, cpu, &count) == 0 ? (double)count : NAN;
    }
    ret[SOURCE_CPU_TIME] = ret[SOURCE_WALL_TIME] = (double)monotonic_ns();
}

/* What so many calls, and one reading of the sources, add to each. */
static void count_batch(const CounterPool *pool, unsigned cpu, unsigned calls,
                        double ret[static SOURCES_MAX]) {
    double before[SOURCES_MAX];

    syscall(EMPTY_CALL);
    read_sources(pool, cpu, before);
    for (unsigned call = 0; call < calls; call++)
        syscall(EMPTY_CALL);
    read_sources(pool, cpu, ret);
    for (unsigned source = 0; source < SOURCES_MAX; source++)
        ret[source] -= before[source];
}

static double median_gap(double above[WHOLE_ROUNDS][SOURCES_MAX], double below[WHOLE_ROUNDS][SOURCES_MAX],
                         unsigned source) {
    double gaps[WHOLE_ROUNDS];

    for (size_t i = 0; i < WHOLE_ROUNDS; i++) {
        gaps[i] = (above[i][source] - below[i][source]) / BATCH;
        if (isnan(gaps[i]))
            return NAN;
    }
    return fmax(median(gaps, WHOLE_ROUNDS), 0);
}

void trial_whole_call(Probe *probe, const CounterPool *pool, WholeCost ret[static SOURCES_MAX]) {
    const unsigned cpu = (unsigned)sched_getcpu();
    double none[WHOLE_ROUNDS][SOURCES_MAX];
    double counted[WHOLE_ROUNDS][SOURCES_MAX];
    double measured[WHOLE_ROUNDS][SOURCES_MAX];

    for (size_t i = 0; i < WHOLE_ROUNDS; i++) {
        trial_watch_call(probe, EMPTY_CALL, UINT16_MAX);
        count_batch(pool, cpu, 0, none[i]);
        count_batch(pool, cpu, BATCH, counted[i]);
        trial_watch_call(probe, EMPTY_CALL, 1);
        count_batch(pool, cpu, BATCH, measured[i]);
    }
    trial_watch_call(probe, EMPTY_CALL, 0);

    for (unsigned source = 0; source < SOURCES_MAX; source++)
        ret[source] = (WholeCost){median_gap(counted, none, source), median_gap(measured, counted, source)};
}
