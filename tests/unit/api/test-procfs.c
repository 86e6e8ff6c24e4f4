#include <fcntl.h>
#include <inttypes.h>
#include <linux/sched.h>
#include <sched.h>
#include <sys/wait.h>

#include "daemon/api/procfs.h"
#include "lib/util/clock.h"
#include "tests/unit/unit.h"

/* For the children of this process, the machine will have booted just now. */
static bool restart_boot_clock(void) {
    const uint64_t now = clock_ns(CLOCK_BOOTTIME);

    if (unshare(CLONE_NEWTIME) < 0)
        return false;
    AUTO_CLOSE const int fd = open("/proc/self/timens_offsets", O_WRONLY | O_CLOEXEC);
    return dprintf(fd, "%d -%" PRIu64 " %" PRIu64 "\n", CLOCK_BOOTTIME, now / NS_PER_SECOND + 1,
                   NS_PER_SECOND - 1 - now % NS_PER_SECOND) > 0;
}

static void test_a_process_older_than_the_time_namespace_started_in_the_past(UNUSED void **state) {
    AUTO_CLOSE const int pidfd = procfs_pidfd_open(getpid());
    int status;

    assert_true(pidfd >= 0);
    if (!restart_boot_clock()) {
        print_message("cannot make a time namespace: %s\n", strerror(errno));
        skip();
    }
    const pid_t child = fork();
    if (child == 0) {
        uint64_t started;
        _exit(procfs_start_ticks(pidfd, &started) < 0 || started > procfs_ticks_now());
    }
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_process_older_than_the_time_namespace_started_in_the_past),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
