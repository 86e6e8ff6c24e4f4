#include "lib/pmusys/alarm.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>

/* A handler has no other way to its data. This model of TLS never allocates. */
static _Thread_local Alarm *_Atomic alarms __attribute__((tls_model("initial-exec")));

/* Signals merge, so the count decides how many calls are due. */
static void on_signal(int number UNUSED) {
    const int saved = errno;

    for (Alarm *alarm = alarms; alarm; alarm = alarm->next) {
        uint64_t count = 0;
        if (group_is_inherited(alarm->group) || read(alarm->fd, &count, sizeof(count)) != sizeof(count))
            continue;
        while (count - alarm->passed >= alarm->period) {
            alarm->passed += alarm->period;
            alarm->callback(alarm->event, alarm->passed, alarm->data);
        }
    }
    errno = saved;
}

static int install_handler(int number, Error *error) {
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    struct sigaction old;

    sigfillset(&action.sa_mask);
    if (sigaction(number, NULL, &old) == 0 && old.sa_handler != SIG_DFL && old.sa_handler != SIG_IGN &&
        old.sa_handler != on_signal)
        return error_set(error, EBUSY, "bad-signal", "the program handles signal %d itself; choose another",
                         number);
    if (sigaction(number, &action, NULL) < 0)
        return error_set(error, EINVAL, "bad-signal", "signal %d cannot be caught; use SIGIO", number);
    return 0;
}

int alarm_open(Alarm *alarm, const Group *group, const Choice *choice, int signal_number, Error *error) {
    const Event *event = &choice->events.items[alarm->event];
    if (group->refusals[alarm->event].reason)
        return error_set(error, ENODATA, "not-counted", "cannot count %s: %s", event->name,
                         group->refusals[alarm->event].reason);

    const GroupMember *member = group->members;
    while (member->event != alarm->event)
        member++;
    struct perf_event_attr attr = event_attr(event, member->code);
    attr.sample_period = alarm->period;
    /* Enabled, so that the kernel checks that the group has room for it. */
    group_switch(group, false);
    AUTO_CLOSE int fd = counter_open(&attr, group->members[0].fd);
    if (fd >= 0)
        ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
    group_switch(group, true);
    if (fd < 0)
        return error_set(
            error, -fd, "no-counter",
            "cannot call back on %s, which needs one more counter, and one that can interrupt: %s",
            event->name, strerror(-fd));

    const int r = install_handler(signal_number, error);
    if (r < 0)
        return r;
    const struct f_owner_ex thread = {F_OWNER_TID, gettid()};
    if (fcntl(fd, F_SETOWN_EX, &thread) < 0 || fcntl(fd, F_SETSIG, signal_number) < 0 ||
        fcntl(fd, F_SETFL, O_ASYNC) < 0)
        return error_set(error, errno, "no-resources", "cannot have %s send a signal: %m", event->name);

    alarm->fd = TAKE_FD(fd);
    alarm->group = group;
    return 0;
}

void alarm_start(Alarm *alarm) {
    alarm->next = alarms;
    alarms = alarm;

    /* A member that joins a running group may have to wait for the next context switch. */
    group_switch(alarm->group, false);
    ioctl(alarm->fd, PERF_EVENT_IOC_ENABLE, 0);
    group_switch(alarm->group, true);
}

void alarm_close(Alarm *alarm) {
    if (!alarm->group)
        return;

    for (Alarm *_Atomic *link = &alarms; *link; link = &(*link)->next)
        if (*link == alarm) {
            *link = alarm->next;
            break;
        }
    if (!group_is_inherited(alarm->group))
        ioctl(alarm->fd, PERF_EVENT_IOC_DISABLE, 0);
    close(alarm->fd);
    alarm->group = NULL;
}
