/* A 32-bit arm program that makes 1000 getppid, 100 openat that fail with ENOENT, and one exit_group.
 * To a 64-bit program, number 64 is write. */

enum {
    ARM_GETPPID = 64,
    ARM_EXIT_GROUP = 248,
    ARM_OPENAT = 322
};
enum {
    AT_FDCWD = -100
};

static void arm_syscall(long number, long first, long second) {
    register long r7 __asm__("r7") = number;
    register long r0 __asm__("r0") = first;
    register long r1 __asm__("r1") = second;
    register long r2 __asm__("r2") = 0;

    __asm__ volatile("svc 0" : "+r"(r0) : "r"(r7), "r"(r1), "r"(r2) : "memory");
}

void _start(void) {
    for (int i = 0; i < 1000; i++)
        arm_syscall(ARM_GETPPID, 0, 0);
    for (int i = 0; i < 100; i++)
        arm_syscall(ARM_OPENAT, AT_FDCWD, (long)"/dev/pmusys-missing");
    arm_syscall(ARM_EXIT_GROUP, 0, 0);
}
