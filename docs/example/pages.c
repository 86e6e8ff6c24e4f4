/* Takes eight page faults between lines 14 and 16, a hundred times. */
#include <sys/mman.h>
#include <unistd.h>

#define PAGES 8

int main(void) {
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);

    for (int pass = 0; pass < 100; pass++) {
        char *memory = mmap(NULL, PAGES * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (memory == MAP_FAILED)
            return 1;
        for (size_t i = 0; i < PAGES; i++)
            memory[i * page] = 1;
        munmap(memory, PAGES * page);
    }
    return 0;
}
