/* library-sets EVENTS STEP[=N]...: the explicit API around known work. It prints a line of JSON for each
 * measurement. */

#include <inttypes.h>
#include <pmusys.h>
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>

#include "tests/library/library-work.h"

static const char *events;
static pmusys_set *set;
static pmusys_reading before;
static pmusys_reading after;
static volatile uint64_t n_callbacks;
static volatile uint64_t last_count;

static void print(const pmusys_reading *since) {
    pmusys_value values[PMUSYS_EVENTS_MAX];

    pmusys_subtract(set, &after, since, values);
    printf("{\"direct\": %d, \"callbacks\": %" PRIu64 ", \"last\": %" PRIu64, pmusys_is_direct(set),
           n_callbacks, last_count);
    for (size_t i = 0; i < pmusys_event_count(set); i++) {
        printf(", \"%s\": {\"status\": \"%s\", \"reason\": \"%s\"", pmusys_event_name(set, i),
               pmusys_status_name(values[i].status), values[i].reason ? values[i].reason : "");
        if (values[i].count != PMUSYS_NO_COUNT)
            printf(", \"count\": %" PRId64, values[i].count);
        putchar('}');
    }
    puts("}");
    fflush(stdout);
}

static void open_set(size_t number UNUSED) {
    pmusys_error error;

    REQUIRE(pmusys_close(set) == 0);
    if (pmusys_open(events, &set, &error) < 0)
        errx(3, "%s", error.message);
    pmusys_read(set, &before);
    pmusys_read(set, &after);
}

static void count_faults(size_t pages) {
    pmusys_read(set, &before);
    touch(pages);
    pmusys_read(set, &after);
    print(&before);
}

static void reset(size_t pages) {
    touch(1000);
    pmusys_reset(set);
    touch(pages);
    pmusys_read(set, &after);
    print(NULL);
}

static void loop(size_t turns) {
    pmusys_set *const own = set;

    pmusys_read(own, &before);
    spin(turns);
    pmusys_read(own, &after);
    print(&before);
}

static void loop_around_reads(size_t turns) {
    pmusys_set *const own = set;

    pmusys_read(own, &before);
    pmusys_read(own, &after);
    spin(turns);
    pmusys_read(own, &after);
    pmusys_read(own, &after);
    print(&before);
}

static void on_period(size_t event, uint64_t count, void *data) {
    if (event == 0 && data == &set)
        n_callbacks++;
    last_count = count;
}

static void ignore(int number UNUSED) {
}

static void notify(size_t period) {
    struct sigaction action;
    pmusys_error error;

    for (int number = 1; number < SIGSYS; number++)
        REQUIRE(number == SIGSEGV || number == SIGBUS || number == SIGFPE || /* a sanitizer's */
                (sigaction(number, NULL, &action) == 0 &&
                 (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN)));
    signal(SIGUSR1, ignore);
    on_period(1, 0, NULL);

    REQUIRE(pmusys_notify(set, 0, 0, SIGIO, on_period, &set, NULL) == -EINVAL);
    REQUIRE(pmusys_notify(set, 99, period, SIGIO, on_period, &set, NULL) == -EINVAL);
    REQUIRE(pmusys_notify(set, 0, period, SIGUSR1, on_period, &set, NULL) < 0);
    if (pmusys_notify(set, 0, period, SIGIO, on_period, &set, &error) < 0)
        errx(3, "%s", error.message);
    REQUIRE(pmusys_notify(set, 0, period, SIGIO, on_period, &set, NULL) == -EEXIST);
}

static void touch_with_signals_blocked(size_t pages) {
    sigset_t signals;

    sigfillset(&signals);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    touch(pages);
    sigprocmask(SIG_UNBLOCK, &signals, NULL);
}

static void *read_as_stranger(void *unused UNUSED) {
    REQUIRE(pmusys_read(set, &after) == -EPERM && pmusys_reset(set) == -EPERM);
    print(&before);
    return NULL;
}

static void use_from_thread(size_t number UNUSED) {
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, read_as_stranger, NULL) == 0 && pthread_join(thread, NULL) == 0);
}

static void use_from_child(size_t number UNUSED) {
    int status = -1;

    if (fork() == 0) {
        read_as_stranger(NULL);
        exit(pmusys_close(set));
    }
    REQUIRE(wait(&status) > 0 && status == 0);
}

int main(int argc, char **argv) {
    static const Step steps[] = {
        {"open", open_set},
        {"touch", count_faults},
        {"reset", reset},
        {"loop", loop},
        {"reads", loop_around_reads},
        {"notify", notify},
        {"blocked", touch_with_signals_blocked},
        {"thread", use_from_thread},
        {"fork", use_from_child},
        {"pin-rivals", pin_rivals},
        {"rivals", add_rivals},
        {0},
    };
    REQUIRE(argc > 1);
    events = argv[1];
    touch(1);
    run_steps(argv + 2, steps);
    return pmusys_close(set);
}
