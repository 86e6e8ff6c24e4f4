#include "daemon/profile/heap.h"

#include <malloc.h>

#define KEPT_BYTES (8 << 20)
#define PAUSE_TICKS 3
/* However often more is freed. */
#define WAIT_TICKS_MAX 30

static unsigned pause_left;
static unsigned waited;

void heap_init(void) {
    mallopt(M_MMAP_THRESHOLD, KEPT_BYTES / 4);
    mallopt(M_TRIM_THRESHOLD, KEPT_BYTES);
}

void heap_note_freed(void) {
    pause_left = PAUSE_TICKS;
}

void heap_tick(void) {
    if (pause_left == 0 || (--pause_left > 0 && ++waited < WAIT_TICKS_MAX))
        return;
    malloc_trim(0);
    pause_left = 0;
    waited = 0;
}
