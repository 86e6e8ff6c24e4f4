/* odd-calls CASE: after a hold, makes calls that do not simply enter and return. Each is made COUNT times. */

#include <err.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stddef.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "lib/util/macros.h"
#include "tests/workloads/hold.h"

#define COUNT 10
#define NAMELESS 499
#define BEYOND_THE_TABLES 70000

static void children(void) {
    for (int i = 0; i < COUNT; i++) {
        const long child = syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
        if (child == 0)
            syscall(SYS_exit_group, 0);
        waitpid((pid_t)child, NULL, 0);
    }
}

static void *exec_self(void *argument UNUSED) {
    execl("/proc/self/exe", "odd-calls", "after-exec", NULL);
    err(1, "execl");
}

static void exec_from_thread(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, exec_self, NULL);
    pause();
}

static void make_getppid(void) {
    for (int i = 0; i < COUNT; i++)
        syscall(SYS_getppid);
}

static void ignore(int number UNUSED) {
}

/* The handler returns into a sigsuspend that has failed, so rt_sigreturn's result looks like an errno. */
static void signals(void) {
    sigset_t blocked;
    sigset_t none;

    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = ignore}, NULL);
    sigemptyset(&none);
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGUSR1);
    sigprocmask(SIG_BLOCK, &blocked, NULL);
    for (int i = 0; i < COUNT; i++) {
        raise(SIGUSR1);
        sigsuspend(&none);
    }
}

/* The filter refuses getuid. Children are made under it too: on x86-64 their start looks like a denial. */
static void denied(void) {
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getuid, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };

    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ARRAY_SIZE(code), code}) < 0)
        err(1, "cannot install the filter");
    for (int i = 0; i < COUNT; i++) {
        syscall(SYS_getppid);
        syscall(SYS_getuid);
    }
    children();
}

static void nameless(void) {
    for (int i = 0; i < COUNT; i++) {
        syscall(NAMELESS);
        syscall(BEYOND_THE_TABLES);
    }
}

/* getppid is 64 in i386, which is semget in x86-64. x32 has x86-64's number with bit 30. */
static void other_abis(void) {
#ifdef __x86_64__
    for (int i = 0; i < COUNT; i++) {
        long result = 64;
        __asm__ volatile("int $0x80" : "+a"(result) : : "r8", "r9", "r10", "r11", "memory");
        syscall(0x40000000 | SYS_getppid);
    }
#endif
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {
        {"children", children}, {"exec-from-thread", exec_from_thread},
        {"signals", signals},   {"denied", denied},
        {"nameless", nameless}, {"other-abis", other_abis},
    };

    if (argc == 2 && strcmp(argv[1], "after-exec") == 0) {
        make_getppid();
        return 0;
    }
    for (size_t i = 0; argc == 2 && i < ARRAY_SIZE(cases); i++)
        if (strcmp(argv[1], cases[i].name) == 0) {
            hold();
            cases[i].run();
            return 0;
        }
    errx(2, "usage: odd-calls CASE");
}
