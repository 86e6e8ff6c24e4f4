/* causes [hold] CASE AMOUNT [NAME]: work whose cost has a known cause. It makes its files in the current
 * folder.
 *
 *   thirds MS       so much CPU time each of user code, page faults and pread. Prints the ns of the three,
 *                   and of the madvise that gives the pages back
 *   inotify MS      opens a file that many watchers watch
 *   unwatched MS    the same with none
 *   deep MS         looks up a path of 40 components
 *   loopback MS     sends itself UDP packets
 *   filter MS NAME  writes to a socket that has a long BPF filter of that name
 *   pipe N [NAME]   reads N bytes that a thread of that name writes, one each 2 ms. Prints the ns of its
 *                   reads, and of its waits for a CPU
 *   timer N         sleeps N times for 2 ms
 *   yield MS        yields to a thread that spins on its CPU. Prints the ns of its waits for the CPU
 */

#include <err.h>
#include <fcntl.h>
#include <linux/bpf.h>
#include <netinet/in.h>
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "tests/workloads/hold.h"

#define MS 1000000
#define BLOCK (1 << 20)
#define PAGE 4096
#define WATCHERS 60
#define COMPONENTS 40
#define SLICE_MS 25

#define FOR_CPU_MS(ms) \
    for (int64_t end = cpu_ns() + (ms)*MS, turn = 1; turn % 100 != 0 || cpu_ns() < end; turn++)

static const char *name = "pipe-writer";

static int64_t now(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

static int64_t cpu_ns(void) {
    return now(CLOCK_THREAD_CPUTIME_ID);
}

static int checked(int result, const char *what) {
    if (result < 0)
        err(1, "%s", what);
    return result;
}

static int64_t run_delay(void) {
    char text[96] = "";
    const int fd = checked(open("/proc/thread-self/schedstat", O_RDONLY), "schedstat");
    checked((int)pread(fd, text, sizeof(text) - 1, 0), "schedstat");
    close(fd);
    return strtoll(strchr(text, ' '), NULL, 10);
}

static int64_t spin(void) {
    const int64_t start = cpu_ns();
    for (volatile int i = 0; i < 300000; i++)
        continue;
    return cpu_ns() - start;
}

static int64_t given_back;

static int64_t fault(void) {
    static char *pages;
    if (!pages) {
        pages = mmap(NULL, BLOCK, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (pages == MAP_FAILED)
            err(1, "mmap");
    }
    const int64_t start = cpu_ns();
    for (size_t at = 0; at < BLOCK; at += PAGE)
        ((volatile char *)pages)[at] = 1;
    const int64_t end = cpu_ns();
    madvise(pages, BLOCK, MADV_DONTNEED);
    given_back += cpu_ns() - end;
    return end - start;
}

static int64_t copy(void) {
    static char block[BLOCK];
    static int fd = -1;
    if (fd < 0) {
        fd = checked(memfd_create("causes", 0), "memfd_create");
        memset(block, 1, sizeof(block));
        checked((int)write(fd, block, sizeof(block)), "write");
    }
    const int64_t start = cpu_ns();
    for (int i = 0; i < 8; i++)
        checked((int)pread(fd, block, sizeof(block), 0), "pread");
    return cpu_ns() - start;
}

/* They take turns, so that a machine whose speed drifts favours none. */
static void thirds(long ms) {
    int64_t (*const kinds[])(void) = {spin, fault, copy};
    int64_t spent[3] = {0};

    for (long goal = SLICE_MS; goal <= ms; goal += SLICE_MS)
        for (int kind = 0; kind < 3; kind++)
            while (spent[kind] < goal * MS)
                spent[kind] += kinds[kind]();
    printf("%lld %lld %lld %lld\n", (long long)spent[0], (long long)spent[1], (long long)spent[2],
           (long long)given_back);
}

static void open_with_watchers(long ms, int watchers) {
    close(checked(open("watched", O_CREAT | O_WRONLY, 0600), "watched"));
    for (int i = 0; i < watchers; i++)
        checked(inotify_add_watch(checked(inotify_init(), "inotify_init"), "watched", IN_OPEN),
                "inotify_add_watch");
    FOR_CPU_MS(ms)
        close(checked(open("watched", O_RDONLY), "watched"));
}

static void watched(long ms) {
    open_with_watchers(ms, WATCHERS);
}

static void unwatched(long ms) {
    open_with_watchers(ms, 0);
}

static void loopback(long ms) {
    struct sockaddr_in own = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    struct sockaddr *address = (struct sockaddr *)&own;
    socklen_t size = sizeof(own);
    const int fd = checked(socket(AF_INET, SOCK_DGRAM, 0), "socket");
    char byte = 0;

    checked(bind(fd, address, size), "bind");
    checked(getsockname(fd, address, &size), "getsockname");
    FOR_CPU_MS(ms) {
        checked((int)sendto(fd, &byte, 1, 0, address, size), "sendto");
        checked((int)recv(fd, &byte, 1, 0), "recv");
    }
}

/* It drops each packet, after many divisions. */
static void filter(long ms) {
    static struct bpf_insn code[2000];
    const size_t count = sizeof(code) / sizeof(code[0]);
    int ends[2];

    code[0] = (struct bpf_insn){.code = BPF_LDX | BPF_MEM | BPF_W, .src_reg = BPF_REG_1};
    for (size_t i = 1; i < count - 2; i++)
        code[i] = (struct bpf_insn){.code = BPF_ALU64 | BPF_DIV, .imm = 3};
    code[count - 2] = (struct bpf_insn){.code = BPF_ALU64 | BPF_MOV};
    code[count - 1] = (struct bpf_insn){.code = BPF_JMP | BPF_EXIT};
    static union bpf_attr attr;
    attr.prog_type = BPF_PROG_TYPE_SOCKET_FILTER;
    attr.insn_cnt = count;
    attr.insns = (uintptr_t)code;
    attr.license = (uintptr_t) "GPL";
    snprintf(attr.prog_name, sizeof(attr.prog_name), "%s", name);
    const int program = checked((int)syscall(SYS_bpf, BPF_PROG_LOAD, &attr, sizeof(attr)), "bpf");

    checked(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends), "socketpair");
    checked(setsockopt(ends[0], SOL_SOCKET, SO_ATTACH_BPF, &program, sizeof(program)), "setsockopt");
    FOR_CPU_MS(ms)
        checked((int)write(ends[1], "x", 1), "write");
}

static void deep(long ms) {
    char path[2 * COMPONENTS + 1] = "";
    struct stat status;

    for (size_t i = 0; i < COMPONENTS; i++) {
        memcpy(path + 2 * i, "d/", 3);
        mkdir(path, 0700);
    }
    FOR_CPU_MS(ms)
        checked(fstatat(AT_FDCWD, path, &status, 0), path);
}

static void sleeps(long count) {
    for (long i = 0; i < count; i++)
        nanosleep(&(struct timespec){.tv_nsec = 2 * MS}, NULL);
}

static int pipe_ends[2];

static void *write_slowly(void *count) {
    prctl(PR_SET_NAME, name);
    for (long i = 0; i < *(const long *)count; i++) {
        sleeps(1);
        checked((int)write(pipe_ends[1], "x", 1), "write");
    }
    return NULL;
}

static void wait_on_pipe(long count) {
    pthread_t writer;
    int64_t waited = 0;
    char byte;

    checked(pipe(pipe_ends), "pipe");
    pthread_create(&writer, NULL, write_slowly, &count);
    const int64_t delay = run_delay();
    for (long i = 0; i < count; i++) {
        const int64_t start = now(CLOCK_MONOTONIC);
        checked((int)read(pipe_ends[0], &byte, 1), "read");
        waited += now(CLOCK_MONOTONIC) - start;
    }
    printf("%lld %lld\n", (long long)waited, (long long)(run_delay() - delay));
    pthread_join(writer, NULL);
}

static void *spin_for_ever(void *unused) {
    for (;;)
        spin();
    return unused;
}

static void yield(long ms) {
    cpu_set_t only = {0};
    pthread_t spinner;

    CPU_SET(sched_getcpu(), &only);
    checked(sched_setaffinity(0, sizeof(only), &only), "sched_setaffinity");
    pthread_create(&spinner, NULL, spin_for_ever, NULL);
    const int64_t delay = run_delay();
    for (const int64_t end = now(CLOCK_MONOTONIC) + ms * MS; now(CLOCK_MONOTONIC) < end;)
        sched_yield();
    printf("%lld\n", (long long)(run_delay() - delay));
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*run)(long amount);
    } cases[] = {{"thirds", thirds},     {"inotify", watched}, {"unwatched", unwatched},
                 {"loopback", loopback}, {"filter", filter},   {"deep", deep},
                 {"pipe", wait_on_pipe}, {"timer", sleeps},    {"yield", yield}};

    if (argc > 1 && strcmp(argv[1], "hold") == 0) {
        hold();
        argc--;
        argv++;
    }
    if (argc > 3)
        name = argv[3];
    for (size_t i = 0; argc > 2 && i < sizeof(cases) / sizeof(cases[0]); i++)
        if (strcmp(argv[1], cases[i].name) == 0) {
            cases[i].run(strtol(argv[2], NULL, 10));
            return 0;
        }
    errx(2, "usage: causes [hold] CASE AMOUNT");
}
