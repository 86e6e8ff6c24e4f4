#pragma once

/* Giving freed memory back to the kernel. It waits for a pause, or a client that polls a large report would
 * have the same pages faulted in each time. */

/* Keeps free() from doing it at once. */
void heap_init(void);
/* After much has been freed. */
void heap_note_freed(void);
/* Once a second. */
void heap_tick(void);
