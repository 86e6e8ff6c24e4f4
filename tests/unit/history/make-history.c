/* Writes a busy host's history into a folder, as two boots with two kernels that end some seconds ago, and
 * prints what storing a step of the last quarter took: ns of CPU time, and bytes sent to the disk.
 *
 *     make-history FOLDER SIZE SECONDS SECONDS_AGO */

#include <err.h>
#include <fcntl.h>

#include "lib/util/file.h"
#include "lib/util/wall-time.h"
#include "tests/unit/history/made-up.h"

/* The kernel writes dirty pages back after 30 s. */
#define STEPS_A_WRITEBACK 3

static double bytes_written(void) {
    AUTO_FREE char *text = NULL;
    size_t length;

    const char *line =
        file_read("/proc/self/io", 4096, &text, &length) < 0 ? NULL : strstr(text, "\nwrite_bytes:");
    return line ? strtod(strchr(line, ':') + 1, NULL) : -1;
}

static void write_back(const Archive *archive) {
    AUTO_CLOSE const int log = openat(archive->database.lock, HISTORY_FILE "-wal", O_RDONLY | O_CLOEXEC);
    sync_file_range(log, 0, 0, SYNC_FILE_RANGE_WRITE);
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
            bytes = bytes_written();
            ns = 0;
        }
        const uint64_t before = clock_ns(CLOCK_THREAD_CPUTIME_ID);
        archive_add(&archive, &sources[i >= count / 2], &step, 1, NULL);
        ns += clock_ns(CLOCK_THREAD_CPUTIME_ID) - before;
        if (*archive.failure)
            errx(1, "%s", archive.failure);
        if (i >= count - timed && i % STEPS_A_WRITEBACK == 0)
            write_back(&archive);
    }
    printf("%.0f %.0f\n", (double)ns / (double)timed, (bytes_written() - bytes) / (double)timed);
    archive_close(&archive);
    source_done(&sources[0]);
    source_done(&sources[1]);
    return 0;
}
