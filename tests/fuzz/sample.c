/* The program that the fuzzers of regions look into. It is small, so that a mutation is likely to matter. */

#define _SDT_HAS_SEMAPHORES 1
#include <sys/sdt.h>

__attribute__((section(".probes"))) unsigned short p_begin_semaphore;
__attribute__((section(".probes"))) unsigned short p_end_semaphore;
static volatile int sink;

int method(void) __asm__("_ZNK2db5TableIiE3getEv");
int method(void) {
    return sink;
}

#line 100
static inline __attribute__((always_inline)) void twice(void) {
    sink = 1;
    sink = 2;
}

int main(void) {
    DTRACE_PROBE(p, begin);
    twice();
    twice();
    DTRACE_PROBE(p, end);
    return 0;
}
