#include "lib/events/cpus.h"

#include <string.h>

#include "lib/events/machine.h"
#include "lib/util/parse.h"

#define POSSIBLE_PATH "/sys/devices/system/cpu/possible"
#define ONLINE_PATH "/sys/devices/system/cpu/online"
/* Counts the kernel's announcements of devices, among which are CPUs that come and go. */
#define UEVENTS_PATH "/sys/kernel/uevent_seqnum"

/* Every other one of 8,192 CPUs. */
#define CPU_LIST_SIZE 20480

struct CpuWatch {
    int fd;
    char *text; /* what `online` was parsed from */
    IdList online;
    long n_uevents;
};

static int read_failed(Error *error, const char *path, int errnum) {
    return error_set(error, errnum, "no-resources", "cannot read %s: %s%s", path, strerror(errnum),
                     errnum == ENOENT ? " (is sysfs mounted?)" : "");
}

static int parse_list(const char *text, IdList *ret) {
    IdList cpus = {0};
    const int r = parse_cpus(text, &cpus, NULL);
    if (r < 0 || cpus.count == 0) {
        id_list_done(&cpus);
        return r < 0 ? r : -ENODATA;
    }
    *ret = cpus;
    return 0;
}

int cpus_possible(IdList *ret, Error *error) {
    char text[CPU_LIST_SIZE];
    int r = machine_read(POSSIBLE_PATH, text, sizeof(text));
    if (r >= 0)
        r = parse_list(text, ret);
    return r < 0 ? read_failed(error, POSSIBLE_PATH, -r) : 0;
}

unsigned cpus_limit(const IdList *cpus) {
    return cpus->count > 0 ? cpus->items[cpus->count - 1] + 1 : 0;
}

void cpus_format(const IdList *cpus, Buffer *buffer) {
    for (size_t first = 0, last = 0; first < cpus->count; first = ++last) {
        while (last + 1 < cpus->count && cpus->items[last + 1] == cpus->items[last] + 1)
            last++;
        buffer_printf(buffer, "%s%u", first > 0 ? "," : "", cpus->items[first]);
        if (last > first)
            buffer_printf(buffer, "-%u", cpus->items[last]);
    }
}

/* Returns 1 after a change. */
static int refresh(CpuWatch *watch) {
    char text[CPU_LIST_SIZE];
    int r = machine_reread(watch->fd, text, sizeof(text));
    if (r < 0)
        return r;
    if (watch->text && strcmp(watch->text, text) == 0)
        return 0;

    AUTO_FREE char *copy = strdup(text);
    IdList online = {0};
    r = copy ? parse_list(text, &online) : -ENOMEM;
    if (r < 0)
        return r;

    free(watch->text);
    id_list_done(&watch->online);
    watch->text = TAKE_PTR(copy);
    watch->online = online;
    return 1;
}

int cpu_watch_new(CpuWatch **ret, Error *error) {
    CpuWatch *watch = calloc(1, sizeof(*watch));
    if (!watch)
        return error_no_memory(error);

    watch->fd = machine_open(ONLINE_PATH);
    const int r = watch->fd < 0 ? watch->fd : refresh(watch);
    if (r < 0) {
        cpu_watch_free(watch);
        return read_failed(error, ONLINE_PATH, -r);
    }
    *ret = watch;
    return 0;
}

void cpu_watch_free(CpuWatch *watch) {
    if (!watch)
        return;

    closep(&watch->fd);
    free(watch->text);
    id_list_done(&watch->online);
    free(watch);
}

bool cpu_watch_update(CpuWatch *watch) {
    return refresh(watch) > 0;
}

bool cpu_watch_may_have_bounced(CpuWatch *watch) {
    const long before = watch->n_uevents;
    return machine_read_number(UEVENTS_PATH, &watch->n_uevents) < 0 || watch->n_uevents != before;
}

const IdList *cpu_watch_online(const CpuWatch *watch) {
    return &watch->online;
}
