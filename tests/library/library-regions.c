/* library-regions STEP[=N]...: named regions around known work. */

#include <locale.h>
#include <pmusys.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/wait.h>

#include "tests/library/library-work.h"

#define THREADS 8

static atomic_size_t allocations;

#define COUNT_CALLS(type, name, parameters, ...) \
    type __real_##name parameters;               \
    type __wrap_##name parameters;               \
    type __wrap_##name parameters {              \
        allocations++;                           \
        return __real_##name(__VA_ARGS__);       \
    }
COUNT_CALLS(void *, malloc, (size_t size), size)
COUNT_CALLS(void *, calloc, (size_t count, size_t size), count, size)
COUNT_CALLS(void *, realloc, (void *old, size_t size), old, size)
COUNT_CALLS(char *, strdup, (const char *text), text)
COUNT_CALLS(void *, mmap, (void *at, size_t size, int mode, int flags, int fd, off_t offset), at, size, mode,
            flags, fd, offset)

static void pass(const char *name, size_t pages) {
    REQUIRE(pmusys_begin(name) == 0);
    touch(pages);
    REQUIRE(pmusys_end(name) == 0);
}

static void nest(size_t pages) {
    for (int i = 0; i < 10; i++) {
        pmusys_begin("outer");
        touch(3);
        pass("inner", pages);
        pass("inner", pages);
        pmusys_end("outer");
    }
}

/* Their memory is new, so the library takes page faults of its own inside "all". */
static void use_many_names(size_t count) {
    char name[32];

    snprintf(name, sizeof(name), "name %zu", count);
    pmusys_begin("all");
    for (size_t i = 0; i < count; i++) {
        snprintf(name, sizeof(name), "name %zu", i);
        pass(name, 1);
    }
    pmusys_end("all");
}

static void forbid_allocation(size_t passes) {
    nest(1);
    const size_t before = allocations;
    errno = EDOM;
    for (size_t i = 0; i < passes; i++) {
        pmusys_begin("outer");
        pmusys_begin("inner");
        pmusys_end("inner");
        pmusys_end("outer");
    }
    REQUIRE(before > 0 && allocations == before && errno == EDOM);
}

static void *work(void *pages) {
    for (int i = 0; i < 100; i++)
        pass("work", (size_t)pages);
    pmusys_begin("left open");
    return NULL;
}

static void run_threads(size_t pages) {
    pthread_t threads[THREADS];

    pmusys_begin("main");
    for (size_t i = 0; i < THREADS; i++)
        REQUIRE(pthread_create(&threads[i], NULL, work, (void *)pages) == 0);
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    pmusys_end("main");
}

static void *work_for_ever(void *started) {
    pass("busy", 1);
    pthread_barrier_wait(started);
    for (;;)
        pass("busy", 1);
    return NULL;
}

static void leave_a_thread_running(size_t number UNUSED) {
    static pthread_barrier_t started;
    pthread_t thread;

    pthread_barrier_init(&started, NULL, 2);
    REQUIRE(pthread_create(&thread, NULL, work_for_ever, &started) == 0);
    pthread_barrier_wait(&started);
}

static void fork_children(size_t count) {
    pass("parent", 5);
    pmusys_begin("across");
    for (size_t i = 0; i < count; i++) {
        int status = -1;
        if (fork() == 0) {
            REQUIRE(pmusys_end("across") == -ENOENT);
            pass("child", 200);
            exit(0);
        }
        REQUIRE(wait(&status) > 0 && status == 0);
    }
    REQUIRE(pmusys_end("across") == 0);
}

static void misuse(size_t depth) {
    pmusys_begin("catcher");
    pmusys_begin("thrown");
    REQUIRE(pmusys_end("catcher") == 0 && pmusys_end("thrown") == -ENOENT);
    REQUIRE(pmusys_begin(NULL) == -EINVAL && pmusys_end(NULL) == -EINVAL);
    for (size_t i = 0; i < depth; i++)
        pmusys_begin("deep");
    for (size_t i = 0; i < depth; i++)
        pmusys_end("deep");
    pass("\"odd\"\x1b[2J\xff", 1);
    pmusys_begin("unfinished");
}

/* One pass under each name, so that a test can set aside those that an interrupt hit. */
static void loop(size_t turns) {
    for (int i = 0; i < 9; i++) {
        char outer[64];
        char inner[96];
        snprintf(outer, sizeof(outer), "%zu outer %d", turns, i);
        snprintf(inner, sizeof(inner), "%zu inner, with a much longer name %d", turns, i);

        pmusys_begin(outer);
        spin(turns);
        pmusys_begin(inner);
        spin(turns);
        pmusys_end(inner);
        pmusys_end(outer);
    }
}

static void loop_often(size_t passes) {
    for (size_t i = 0; i < passes; i++) {
        pmusys_begin("loop");
        spin(50000);
        pmusys_end("loop");
    }
}

static void close_descriptors(size_t number UNUSED) {
    closefrom(STDERR_FILENO + 1);
}

static void leave_folder(size_t number UNUSED) {
    REQUIRE(chdir("/") == 0);
}

static void use_decimal_comma(size_t number UNUSED) {
    REQUIRE(setlocale(LC_NUMERIC, "") && *localeconv()->decimal_point == ',');
}

int main(int argc UNUSED, char **argv) {
    static const Step steps[] = {
        {"nest", nest},
        {"names", use_many_names},
        {"no-allocation", forbid_allocation},
        {"threads", run_threads},
        {"busy", leave_a_thread_running},
        {"fork", fork_children},
        {"misuse", misuse},
        {"loop", loop},
        {"often", loop_often},
        {"close", close_descriptors},
        {"chdir", leave_folder},
        {"comma", use_decimal_comma},
        {"pin-rivals", pin_rivals},
        {"rivals", add_rivals},
        {0},
    };
    touch(1);
    run_steps(argv + 1, steps);
    return 0;
}
