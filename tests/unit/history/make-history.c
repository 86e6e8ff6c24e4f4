/* Writes a busy host's history into a folder, as two boots with two kernels that end some seconds ago, and
 * prints what storing a step of the last quarter took: ns of CPU time, and bytes of the disk's blocks that it
 * dirtied.
 *
 *     make-history FOLDER SIZE SECONDS SECONDS_AGO */

#include <err.h>

#include "lib/util/wall-time.h"
#include "tests/unit/history/made-up.h"

/* The kernel writes dirty pages back after 30 s. */
#define STEPS_A_WRITEBACK 3

#define BLOCK_BYTES 4096

/* The blocks that SQLite has written to since the last write-back, as descriptor and number. The kernel's own
 * count takes in all of a large folio. */
static IdList dirty;

static ssize_t write_and_note(int fd, const char *bytes, size_t size, off_t offset) {
    for (off_t block = offset / BLOCK_BYTES; block * BLOCK_BYTES < offset + (off_t)size; block++)
        if (id_list_add(&dirty, (uint32_t)fd << 24 | (uint32_t)block) < 0)
            errx(1, "out of memory");
    return pwrite(fd, bytes, size, offset);
}

static double write_back(void) {
    const size_t blocks = dirty.count;

    id_list_done(&dirty);
    return (double)blocks * BLOCK_BYTES;
}

int main(int argc, char **argv) {
    Archive archive = ARCHIVE_INIT;
    uint64_t numbers[3];
    Error error;

    if (argc != 5)
        errx(2, "usage: make-history FOLDER SIZE SECONDS SECONDS_AGO");
    for (int i = 0; i < 3; i++)
        if (parse_size(argv[2 + i], &numbers[i], &error) < 0)
            errx(2, "%s", error.message);
    sqlite3_vfs *files = sqlite3_vfs_find(NULL);
    files->xSetSystemCall(files, "pwrite", (sqlite3_syscall_ptr)write_and_note);
    files->xSetSystemCall(files, "pwrite64", (sqlite3_syscall_ptr)write_and_note);
    archive_open(&archive, argv[1], numbers[0]);
    if (archive.database.lock < 0)
        errx(1, "%s", archive.database.trouble);

    Source sources[] = {made_up_source("1", "first", "6.1.0"), made_up_source("2", "second", "6.12.0")};
    const int64_t count = (int64_t)numbers[1] * SECOND_MS / STEP_MS;
    const int64_t first = (wall_time_now() - (int64_t)numbers[2] * SECOND_MS) / STEP_MS - count;
    const int64_t timed = MAX(count / 4, 1);
    double bytes = 0;
    uint64_t ns = 0;

    for (int64_t i = 0; i < count; i++) {
        CLEANUP(step_done) Step step;
        made_up_begin(&step, (first + i) * STEP_MS, STEP_MS);
        made_up_busy(&step);
        if (i == count - timed) {
            bytes = 0;
            ns = 0;
        }
        const uint64_t before = clock_ns(CLOCK_THREAD_CPUTIME_ID);
        archive_add(&archive, &sources[i >= count / 2], &step, 1, NULL);
        ns += clock_ns(CLOCK_THREAD_CPUTIME_ID) - before;
        if (*archive.failure)
            errx(1, "%s", archive.failure);
        if (i % STEPS_A_WRITEBACK == 0)
            bytes += write_back();
    }
    printf("%.0f %.0f\n", (double)ns / (double)timed, bytes / (double)timed);
    archive_close(&archive);
    write_back();
    source_done(&sources[0]);
    source_done(&sources[1]);
    return 0;
}
