/* filtered STEPS CALLS [COMMAND...]: under a seccomp filter that allows everything, calls getppid CALLS times
 * and getuid half as often. The filter takes STEPS steps for getppid, and hardly any for other calls. Then it
 * runs the command. */

#include <err.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define STEPS_MAX 4000

static void install_filter(long steps) {
    static struct sock_filter code[STEPS_MAX + 8] = {
        /* The kernel caches the verdict of a filter that looks at no argument, and then skips the filter. */
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args)),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getppid, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {.len = 4, .filter = code};
    for (long i = 0; i < steps; i++)
        code[program.len++] = (struct sock_filter)BPF_STMT(BPF_ALU | BPF_ADD | BPF_K, 1);
    code[program.len++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);

    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) < 0)
        err(1, "cannot install the filter");
}

int main(int argc, char **argv) {
    const long steps = argc >= 3 ? strtol(argv[1], NULL, 10) : -1;
    if (steps < 0 || steps > STEPS_MAX)
        errx(2, "usage: filtered STEPS CALLS [COMMAND...], with up to %d steps", STEPS_MAX);

    install_filter(steps);
    for (long i = strtol(argv[2], NULL, 10); i > 0; i--) {
        syscall(SYS_getppid);
        if (i % 2 == 0)
            syscall(SYS_getuid);
    }
    if (argc > 3 && execvp(argv[3], argv + 3) < 0)
        err(127, "%s", argv[3]);
    return 0;
}
