/* Holds, reads 64 KiB of memory that is in the caches 200 times, holds, does the same with memory that it has
 * just flushed from them, and holds. */

#include <err.h>
#include <string.h>
#include <sys/mman.h>

#include "lib/util/macros.h"
#include "tests/workloads/hold.h"

#define SIZE 65536
#define CALLS 200
#define CACHE_LINE 64

static char target[SIZE];

static void flush(const char *memory) {
    for (const char *line = memory; line < memory + SIZE; line += CACHE_LINE)
#ifdef __x86_64__
        __asm__ volatile("clflush (%0)" : : "r"(line) : "memory");
#else
        __asm__ volatile("dc civac, %0" : : "r"(line) : "memory");
#endif
    __sync_synchronize();
}

static void read_all(int fd) {
    if (pread(fd, target, SIZE, 0) != SIZE)
        err(1, "pread");
}

int main(void) {
    const int fd = memfd_create("cold-read", 0);
    char *source =
        ftruncate(fd, SIZE) < 0 ? MAP_FAILED : mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (source == MAP_FAILED)
        err(1, "memfd");
    memset(source, 1, SIZE);
    read_all(fd);

    hold();
    for (int i = 0; i < CALLS; i++)
        read_all(fd);
    hold();
    for (int i = 0; i < CALLS; i++) {
        flush(source);
        flush(target);
        read_all(fd);
    }
    hold();
    return 0;
}
