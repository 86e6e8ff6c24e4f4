#include "daemon/counters/perf.h"

#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "lib/util/macros.h"

int perf_open(const struct perf_event_attr *attr, int cpu, int group) {
    struct perf_event_attr request = *attr;
    request.size = sizeof(request);
    request.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;

    const pid_t thread = cpu == PERF_THIS_THREAD ? 0 : -1;
    const long fd = syscall(SYS_perf_event_open, &request, thread, cpu, group, PERF_FLAG_FD_CLOEXEC);
    return fd < 0 ? -errno : (int)fd;
}

int perf_read(int fd, PerfReading *ret) {
    PerfReading reading;
    const ssize_t length = read(fd, &reading, sizeof(reading));
    if (length != sizeof(reading))
        return length < 0 && errno > 0 ? -errno : -EBUSY;
    *ret = reading;
    return 0;
}

void perf_close(int *fd) {
    if (*fd >= 0) {
        /* A BPF map keeps an event alive for an RCU grace period after it was taken out. */
        ioctl(*fd, PERF_EVENT_IOC_DISABLE, 0);
        close(*fd);
    }
    *fd = -1;
}
