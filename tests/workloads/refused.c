/* refused native|i386 NUMBER...: makes each call under a seccomp filter that refuses them all. A tracer sees
 * the calls, and the kernel runs none. */

#include <err.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* In the second argument, it lets the real exit through. */
#define PASSWORD 0x600d

static void call_as_i386(long number) {
#if defined(__x86_64__)
    __asm__ volatile("int $0x80" : "+a"(number) : "b"(0), "c"(0) : "r8", "r9", "r10", "r11", "memory");
#else
    errx(2, "call %ld: this machine has no i386 calls", number);
#endif
}

int main(int argc, char **argv) {
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[1])),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, PASSWORD, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
    };
    const struct sock_fprog program = {.len = sizeof(code) / sizeof(*code), .filter = code};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) < 0)
        err(1, "cannot install the filter");

    for (int i = 2; i < argc; i++) {
        const long number = strtol(argv[i], NULL, 10);
        if (strcmp(argv[1], "i386") == 0)
            call_as_i386(number);
        else
            syscall(number, 0L, 0L, 0L, 0L, 0L, 0L);
    }
    return (int)syscall(SYS_exit_group, 0L, (long)PASSWORD);
}
