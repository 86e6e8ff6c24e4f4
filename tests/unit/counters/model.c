#include "tests/unit/counters/model.h"

#include <ftw.h>
#include <limits.h>
#include <sys/stat.h>

#include "daemon/counters/perf.h"
#include "lib/events/generic.h"
#include "lib/util/clock.h"
#include "lib/util/parse.h"
#include "tests/unit/counters/support.h"

#define DESCRIPTORS 2048
/* KVM counts the instructions that it emulates, one in so many ns here, even with no counter. */
#define EMULATED_NS 100000

typedef struct Descriptor {
    bool open;
    bool on_pmu; /* it wants a hardware counter */
    bool dead;
    bool pinned;
    bool failed;
    uint64_t config;
    unsigned cpu;
    unsigned n_members;
    uint64_t serial;
    PerfReading reading;
} Descriptor;

Model model;
static Descriptor descriptors[DESCRIPTORS];
static IdList online_cpus;
static uint64_t n_events; /* opens and hotplugs */
static char root[PATH_MAX];

static bool comes_before(const Descriptor *a, const Descriptor *b) {
    return a->pinned != b->pinned ? a->pinned : a->serial < b->serial;
}

/* Pinned counters go on first, and oldest first. A pinned one that finds no room stays failed. */
static bool has_lost_place(Descriptor *descriptor) {
    const ModelCpu *cpu = &model.cpus[descriptor->cpu];
    unsigned ahead = cpu->n_foreign + (descriptor->pinned ? 0 : cpu->n_flexible);
    for (const Descriptor *other = descriptors; other < descriptors + DESCRIPTORS; other++)
        ahead += other->open && other->on_pmu && !other->dead && !other->failed &&
                 other->cpu == descriptor->cpu && comes_before(other, descriptor);
    const bool is_off = descriptor->on_pmu && ahead >= cpu->n_counters;
    descriptor->failed |= is_off && descriptor->pinned;
    return is_off || descriptor->failed;
}

unsigned model_held(unsigned cpu, bool pinned) {
    unsigned count = 0;
    for (Descriptor *own = descriptors; own < descriptors + DESCRIPTORS; own++)
        count += own->open && own->on_pmu && own->cpu == cpu && own->pinned == pinned && !has_lost_place(own);
    return count;
}

/* Like Arm's driver in Linux 6.1, it takes no PMU's number in a generic event. */
static bool pmu_takes(const ModelCpu *cpu, const struct perf_event_attr *attr) {
    if (!generic_is_hardware_type(attr->type))
        return attr->type == cpu->pmu_type;
    return cpu->pmu_type != 0 && attr->type == PERF_TYPE_HARDWARE && attr->config >> PERF_PMU_TYPE_SHIFT == 0;
}

int perf_open(const struct perf_event_attr *attr, int cpu, int group) {
    const bool hardware = attr->type != PERF_TYPE_SOFTWARE;
    if (model.open_errno != 0)
        return -model.open_errno;
    if (!id_list_contains(&online_cpus, (uint32_t)cpu))
        return -ENODEV;
    if (hardware && !pmu_takes(&model.cpus[cpu], attr))
        return -ENOENT;
    if (group >= 0 && ++descriptors[group].n_members >= model.cpus[cpu].n_counters)
        return -EINVAL;

    int fd = 0;
    while (descriptors[fd].open)
        fd++;
    descriptors[fd] = (Descriptor){.open = true,
                                   .on_pmu = hardware && group < 0 && !attr->disabled,
                                   .pinned = attr->pinned,
                                   .config = attr->config,
                                   .cpu = (unsigned)cpu,
                                   .serial = n_events++};
    model.cpus[cpu].interrupts++;
    model.n_open++;
    return fd;
}

int perf_read(int fd, PerfReading *ret) {
    Descriptor *descriptor = &descriptors[fd];
    assert_true(descriptor->open);
    if (!descriptor->dead) {
        const ModelCpu *cpu = &model.cpus[descriptor->cpu];
        if (has_lost_place(descriptor)) {
            *ret = descriptor->reading;
            return descriptor->pinned ? -EBUSY : 0;
        }
        model.cpus[descriptor->cpu].interrupts++;
        const uint64_t before = descriptor->reading.time_running;
        descriptor->reading.time_running = MAX(monotonic_ns(), before + 1);
        const uint64_t passed = before > 0 ? descriptor->reading.time_running - before : 0;
        if (cpu->frozen || (descriptor->config < 64 && model.filters >> descriptor->config & 1))
            descriptor->reading.count +=
                passed / EMULATED_NS * (descriptor->config == PERF_COUNT_HW_INSTRUCTIONS);
        else
            descriptor->reading.count += 20000 + passed;
    }
    *ret = descriptor->reading;
    return 0;
}

void perf_close(int *fd) {
    if (*fd >= 0) {
        assert_true(descriptors[*fd].open);
        for (size_t i = 0; i < COUNTER_POOL_SIZE; i++)
            assert_int_not_equal(model.cpus[descriptors[*fd].cpu].sunk[i], *fd);
        descriptors[*fd].open = false;
        model.n_open--;
    }
    *fd = -1;
}

static int sink_set(UNUSED CounterSink *sink, unsigned index, unsigned cpu, int fd) {
    model.cpus[cpu].sunk[index] = fd;
    return 0;
}

bool model_counts(const Counter *counter, unsigned cpu) {
    const int fd = counter_index(counter) < 0 ? -1 : model.cpus[cpu].sunk[counter_index(counter)];
    return fd >= 0 && !descriptors[fd].dead && !has_lost_place(&descriptors[fd]);
}

void model_write(const char *name, const char *text) {
    char path[2 * PATH_MAX];
    snprintf(path, sizeof(path), "%s/%s", root, name);
    for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    AUTO_FCLOSE FILE *file = fopen(path, "we");
    assert_non_null(file);
    fprintf(file, "%s\n", text);
}

void model_set_online(const char *online) {
    id_list_done(&online_cpus);
    assert_int_equal(parse_cpus(online, &online_cpus, NULL), 0);
    for (size_t i = 0; i < DESCRIPTORS; i++)
        descriptors[i].dead |= !id_list_contains(&online_cpus, descriptors[i].cpu);

    char number[24];
    snprintf(number, sizeof(number), "%llu", (unsigned long long)++n_events);
    model_write("sys/kernel/uevent_seqnum", number);
    model_write("sys/devices/system/cpu/online", online);
}

void model_set_watchdog(bool on) {
    model_write("proc/sys/kernel/nmi_watchdog", on ? "1" : "0");
    for (size_t cpu = 0; cpu < MODEL_CPUS; cpu++)
        model.cpus[cpu].n_foreign = on;
}

void model_start(const char *machine, const char *possible, const char *online) {
    memset(descriptors, 0, sizeof(descriptors));
    model = (Model){.sink = {sink_set}};
    for (size_t cpu = 0; cpu < MODEL_CPUS; cpu++) {
        model.cpus[cpu] = (ModelCpu){.pmu_type = PERF_TYPE_RAW, .n_counters = 4};
        memset(model.cpus[cpu].sunk, -1, sizeof(model.cpus[cpu].sunk));
    }

    snprintf(root, sizeof(root), P_tmpdir "/pmusys-model-XXXXXX");
    assert_non_null(mkdtemp(root));
    model_write("sys/devices/system/cpu/possible", possible);
    model_set_online(online);

    char target[PATH_MAX];
    char link[2 * PATH_MAX];
    snprintf(target, sizeof(target), "%s/sys/bus", machine);
    snprintf(link, sizeof(link), "%s/sys/bus", root);
    assert_int_equal(symlink(target, link), 0);
    machine_set_root(root);
}

static int remove_entry(const char *path, UNUSED const struct stat *status, UNUSED int type,
                        UNUSED struct FTW *walk) {
    return remove(path);
}

void model_stop(void) {
    id_list_done(&online_cpus);
    assert_int_equal(nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
    assert_int_equal(model.n_open, 0);
}
