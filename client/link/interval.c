#include "client/link/interval.h"

#include <string.h>
#include <sys/stat.h>

#include "lib/util/clock.h"

#define SLOTS_MAX 4096U

/* A killed client leaves its marks behind, and a profile has room for few. So their names come from the
 * lowest slot that no living client holds, and the next client takes them over. A slot is held by binding
 * an abstract address, which is private to a network namespace. */
static int claim_names(Interval *interval, Error *error) {
    struct stat network = {0};

    stat("/proc/self/ns/net", &network);
    interval->claim = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    for (unsigned slot = 0; interval->claim >= 0 && slot < SLOTS_MAX; slot++) {
        struct sockaddr_un address = {.sun_family = AF_UNIX};
        snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1, "pmusys-interval-%u-%u", geteuid(),
                 slot);
        if (bind(interval->claim, (const struct sockaddr *)&address, sizeof(address)) < 0)
            continue;

        for (size_t i = 0; i < ARRAY_SIZE(interval->marks); i++)
            snprintf(interval->marks[i], sizeof(interval->marks[i]), "interval.%lu.%u.%zu",
                     (unsigned long)network.st_ino, slot, i);
        return 0;
    }
    return error_set(error, errno, "no-resources", "cannot name the marks for -I: %s", strerror(errno));
}

int interval_begin(Interval *interval, const Connection *connection, const char *profile, uint64_t length_ms,
                   bool from_now, Error *error) {
    const int r = claim_names(interval, error);
    if (r < 0)
        return r;

    interval->connection = connection;
    interval->profile = profile;
    interval->length_ns = length_ms * NS_PER_MS;
    interval->deadline = monotonic_ns() + interval->length_ns;
    interval->has_start = from_now;
    return from_now ? mark_set(connection, profile, interval->marks[0], error) : 0;
}

int interval_next(Interval *interval, Buffer *path, Error *error) {
    const char *start = interval->marks[interval->count % 2];
    const char *end = interval->marks[++interval->count % 2];

    path_add_parameter(path, "since", interval->has_start ? start : NULL);
    path_add_parameter(path, "until", end);
    interval->has_start = true;

    /* It keeps to the beat, and skips the beats that it has missed. */
    const uint64_t now = monotonic_ns();
    if (now >= interval->deadline)
        interval->deadline += ((now - interval->deadline) / interval->length_ns + 1) * interval->length_ns;
    return mark_set(interval->connection, interval->profile, end, error);
}

void interval_done(Interval *interval) {
    for (size_t i = 0; interval->has_start && i < ARRAY_SIZE(interval->marks); i++)
        mark_delete(interval->connection, interval->profile, interval->marks[i], NULL);
    closep(&interval->claim);
    *interval = INTERVAL_INIT;
}
