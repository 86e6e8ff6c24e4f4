#include "lib/pmusys/choice.h"

#include <pthread.h>
#include <string.h>
#include <sys/syscall.h>

#include "lib/events/pmu.h"
#include "lib/events/vendor.h"
#include "lib/pmusys/pmusys.h"
#include "lib/util/times.h"

int counter_open(const struct perf_event_attr *attr, int leader) {
    struct perf_event_attr request = *attr;
    long fd = syscall(SYS_perf_event_open, &request, 0, -1, leader, PERF_FLAG_FD_CLOEXEC);

    /* Some PMUs, such as msr, can exclude nothing. */
    if (fd < 0 && (errno == EINVAL || errno == EOPNOTSUPP) && request.exclude_guest) {
        request.exclude_guest = false;
        fd = syscall(SYS_perf_event_open, &request, 0, -1, leader, PERF_FLAG_FD_CLOEXEC);
    }
    return fd < 0 ? -errno : (int)fd;
}

static int try_open(struct perf_event_attr attr) {
    attr.disabled = true;
    AUTO_CLOSE const int fd = counter_open(&attr, -1);
    return MIN(fd, 0);
}

static bool happens_only_in_kernel(const struct perf_event_attr *attr) {
    return attr->type == PERF_TYPE_SOFTWARE &&
           (attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES || attr->config == PERF_COUNT_SW_CPU_MIGRATIONS ||
            attr->config == PERF_COUNT_SW_CGROUP_SWITCHES);
}

static int narrow_to_user_mode(const EventList *list, Event *event) {
    struct perf_event_attr attr = event->attr;
    const bool names_levels = attr.exclude_user || attr.exclude_kernel || attr.exclude_hv;
    if (names_levels || happens_only_in_kernel(&attr) || !is_denial(try_open(attr)))
        return 0;

    attr.exclude_kernel = attr.exclude_hv = true;
    const int r = try_open(attr);
    if (is_denial(r) || (r < 0 && !event->on_core_pmu))
        return 0;

    /* The clocks run on in the kernel whatever is excluded, so they keep their names. */
    if (strcmp(event_unit(event), "ns") != 0) {
        char name[EVENT_TEXT_MAX + sizeof(":u")];
        snprintf(name, sizeof(name), "%s:u", event->name);
        for (size_t i = 0; i < list->count; i++)
            if (strcmp(list->items[i].name, name) == 0)
                return 0;

        char *copy = strdup(name);
        if (!copy)
            return -ENOMEM;
        free(event->name);
        event->name = copy;
    }
    event->attr = attr;
    return 0;
}

static int find_times(const char *text, unsigned *ret) {
    CLEANUP(string_list_done) StringList words = {0};
    const int r = string_list_split(&words, text, LIST_SEPARATORS);

    for (size_t i = 0; i < words.count; i++)
        if (time_find(words.items[i]) != TIME_COUNT)
            *ret |= 1U << time_find(words.items[i]);
    return r;
}

static void set_up_vendor_names(void) {
    vendor_knows_cpu();
}

static int choose(const char *text, Choice *choice, Error *error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    CLEANUP(pmu_list_done) PmuList pmus = {0};

    /* Two threads may not set libpfm4 up at once. */
    pthread_once(&once, set_up_vendor_names);
    int r = event_list_parse(text, &choice->events, error);
    if (r >= 0)
        r = pmu_list_load(&pmus, error);
    if (r < 0)
        return r;
    if (choice->events.count > PMUSYS_EVENTS_MAX)
        return error_set(error, E2BIG, "limit", "more than %d events in one set", PMUSYS_EVENTS_MAX);

    choice->n_core_pmus = pmus.n_core;
    r = find_times(text, &choice->times);
    for (size_t i = 0; r >= 0 && i < choice->events.count; i++) {
        Event *event = &choice->events.items[i];
        if (event->attr.exclude_kernel && happens_only_in_kernel(&event->attr))
            event->lack = "it happens only in the kernel, so :u would always count 0";
        r = narrow_to_user_mode(&choice->events, event);
    }
    return r < 0 ? error_no_memory(error) : 0;
}

int choice_make(const char *text, Choice *ret, Error *error) {
    *ret = (Choice){0};
    const int r = choose(text, ret, error);
    if (r < 0)
        choice_done(ret);
    return r;
}

void choice_done(Choice *choice) {
    event_list_done(&choice->events);
}
