/* Functions of awkward shapes. `shapes CASE N` holds, and then goes N times through one of them. A pass of
 * each touches one fresh page, as the last thing that it does. */
/* build flags: -g -O2 */

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "tests/workloads/hold.h"

#ifdef __clang__
#define APART __attribute__((noinline))
#else
#define APART __attribute__((noipa))
#endif
#define PAGES 4096
#define FIBRES 4
#define FIBRE_STACK 65536

static volatile char *next_page;
static size_t page_size;
static volatile long sink;

static inline __attribute__((always_inline)) long touch(long value) {
    *next_page = 1;
    next_page += page_size;
    return value;
}

static APART long callee(long value) {
    return touch(value);
}

static APART long tail_caller(long value) {
    sink = value;
    return callee(value + 1);
}

static APART long switcher(long value) {
    switch (value % 8) {
    case 0:
        return touch(sink + 3);
    case 1:
        return callee(sink);
    case 2:
        return touch(sink * 5);
    case 3:
        sink = 7;
        return touch(0);
    case 4:
        return touch(sink ^ value);
    case 5:
        return callee(value);
    case 6:
        return touch(sink - value);
    default:
        return touch(sink >> 1);
    }
}

static APART __attribute__((cold)) void rarely(void) {
    sink = 1;
}

static APART long split(long value) {
    if (value % 2) {
        rarely();
        rarely();
        return touch(sink * 3);
    }
    return touch(value);
}

/* Every other pass leaves through a pointer, and the callee is also called from the same place. */
static long (*volatile onward)(long) = callee;

static APART long leaver(long value) {
    return value % 2 ? onward(value) : callee(value + 1);
}

static APART long allocator(long value) {
    void *volatile memory = malloc((size_t)(value % 50) * 100 + 1);
    free(memory);
    return value;
}

static APART long counted_loop(long value) {
    for (long i = 0; i < 100000 + value; i++) /* counted begins */
        sink = i;
    return touch(sink); /* counted ends */
}

static APART long open_loop(long value) {
    sink = value;
    while (sink < 100000) /* open begins */
        sink = sink + 1;
    return touch(sink); /* open ends */
}

/* The end is never reached. */
static APART long runaway(long value) {
    for (long i = 0; i < 1000; i++) {
        sink = i; /* runaway begins */
        if (sink < 0)
            rarely(); /* runaway ends */
    }
    return value;
}

static APART long brief(long value) {
    sink = value;
    return value;
}

static APART long around_brief(long value) {
    for (long i = 0; i < 20; i++)
        sink = brief(i);
    return value;
}

static ucontext_t scheduler;
static ucontext_t fibres[FIBRES];
static long running;

/* Each fibre sleeps once, for 1 ms, between its begin and its end. */
static APART void fibre_step(void) {
    swapcontext(&fibres[running], &scheduler);
    sink = 0;
}

static void fibre_main(void) {
    fibre_step();
    sink = 0;
}

static APART long interleave(long value) {
    static char stacks[FIBRES][FIBRE_STACK];

    for (running = 0; running < FIBRES; running++) {
        getcontext(&fibres[running]);
        fibres[running].uc_stack = (stack_t){.ss_sp = stacks[FIBRES - 1 - running], .ss_size = FIBRE_STACK};
        fibres[running].uc_link = &scheduler;
        makecontext(&fibres[running], fibre_main, 0);
        swapcontext(&scheduler, &fibres[running]);
    }
    usleep(1000);
    for (running = 0; running < FIBRES; running++)
        swapcontext(&scheduler, &fibres[running]);
    return value;
}

/* Its data looks like a return, and it fails if that has changed. */
long with_data(long value);
#ifdef __x86_64__
#define WITH_DATA                                                                                            \
    "lea 2f(%rip), %rax\nxor %edx, %edx\nadd %rdx, %rax\ntest %rdx, %rdx\njz 2f\njmp *%rax\n1: .byte 0xc3, " \
    "0x90\n2: cmpb $0xc3, 1b(%rip)\nje 3f\nud2\n3: ret\n"
__asm__(".text\n.type uneven, @function\nuneven: jmp 1f\n.byte 0x48, 0xb8\n1: mov %rdi, %rax\nadd $1, "
        "%rax\nnop\nret\n"
        ".size uneven, . - uneven");
/* Capstone 4 takes the last byte of the first move for a return. The second function's first opcode is also
 * that of a jump. */
__asm__(
    ".text\n.type rounds, @function\nrounds: vaddps {ru-sae}, %zmm1, %zmm0, %zmm0\nmov %eax, %ebx\nret\n"
    ".size rounds, . - rounds\n.type vector, @function\nvector: vzeroupper\nret\n.size vector, . - vector");
#else
#define WITH_DATA "b 2f\n1: ret\n2: ldr w1, 1b\nlsr w1, w1, #24\ncmp w1, #0xd6\nb.eq 3f\nbrk #1\n3: ret\n"
#endif
__asm__(".text\n.balign 4\n.globl with_data\n.type with_data, %function\nwith_data: " WITH_DATA
        ".size with_data, . - with_data");

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        long (*run)(long);
    } cases[] = {{"tail_caller", tail_caller}, {"switcher", switcher},   {"split", split},
                 {"leaver", leaver},           {"allocator", allocator}, {"counted", counted_loop},
                 {"open", open_loop},          {"runaway", runaway},     {"around_brief", around_brief},
                 {"interleave", interleave},   {"with_data", with_data}};

    page_size = (size_t)getpagesize();
    char *pages = mmap(NULL, PAGES * page_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        err(1, "mmap");
    madvise(pages, PAGES * page_size, MADV_NOHUGEPAGE);
    next_page = pages;
    for (size_t i = 0; argc == 3 && i < sizeof(cases) / sizeof(cases[0]); i++)
        if (strcmp(argv[1], cases[i].name) == 0) {
            hold();
            for (long pass = 0, count = strtol(argv[2], NULL, 10); pass < count; pass++)
                sink = cases[i].run(pass);
            return 0;
        }
    errx(2, "usage: shapes CASE N");
}
