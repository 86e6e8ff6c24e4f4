#include "daemon/http/refusals.h"

#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>

#include "daemon/api/request.h"
#include "daemon/log.h"
#include "daemon/timer.h"

#define LINGER_USEC USEC_PER_SECOND
#define LOG_INTERVAL_USEC (10 * USEC_PER_SECOND)

static void fill_slot(int *slot, int fd) {
    if (*slot < 0 || dup3(fd, *slot, O_CLOEXEC) < 0) {
        closep(slot);
        *slot = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    }
}

static void reset_slots(Refusals *refusals) {
    for (size_t i = 0; i < REFUSAL_SLOTS; i++)
        fill_slot(&refusals->slots[i], refusals->placeholder);
}

static int on_lingered(UNUSED sd_event_source *source, UNUSED uint64_t usec, void *userdata) {
    reset_slots(userdata);
    return 0;
}

int refusals_init(Refusals *refusals, sd_event *loop, Error *error) {
    *refusals = (Refusals){.placeholder = open("/dev/null", O_RDONLY | O_CLOEXEC)};
    for (size_t i = 0; i < REFUSAL_SLOTS; i++)
        refusals->slots[i] = -1;

    const int r = refusals->placeholder < 0
                      ? -errno
                      : timer_new(loop, TIMER_COARSE_USEC, on_lingered, refusals, &refusals->timer);
    if (r < 0)
        return error_set(error, -r, "no-resources", "cannot set descriptors aside: %s", strerror(-r));
    reset_slots(refusals);
    return 0;
}

void refusals_done(Refusals *refusals) {
    sd_event_source_disable_unref(refusals->timer);
    closep(&refusals->placeholder);
    for (size_t i = 0; i < REFUSAL_SLOTS; i++)
        closep(&refusals->slots[i]);
}

void refusals_log(Refusals *refusals, const Error *error) {
    if (now_usec() < refusals->next_log_usec) {
        refusals->unlogged++;
        return;
    }
    if (refusals->unlogged > 0)
        log_warning("refused %u more connections since the last such message", refusals->unlogged);
    log_warning("refused a connection: %s", error->message);
    refusals->unlogged = 0;
    refusals->next_log_usec = now_usec() + LOG_INTERVAL_USEC;
}

void refusals_make_room(Refusals *refusals) {
    const int fd = TAKE_FD(refusals->slots[refusals->oldest]);

    closep(&fd);
    timer_start(refusals->timer, LINGER_USEC);
}

void refusals_send(Refusals *refusals, int fd, const Error *error) {
    CLEANUP(buffer_done) Buffer body = {0};
    CLEANUP(buffer_done) Buffer reply = {0};

    error_write_json(error, &body);
    buffer_printf(&reply,
                  "HTTP/1.1 503 Service Unavailable\r\nConnection: close\r\nRetry-After: 1\r\n"
                  "Content-Type: " CONTENT_TYPE_JSON "\r\nContent-Length: %zu\r\n\r\n%s",
                  body.length, buffer_text(&body));
    send(fd, buffer_text(&reply), reply.length, MSG_NOSIGNAL | MSG_DONTWAIT);
    shutdown(fd, SHUT_WR);
    refusals_log(refusals, error);

    /* The slots keep their numbers, which are low: a reserve above a lowered limit would be of no use. */
    int *slot = &refusals->slots[refusals->oldest];
    if (*slot < 0) {
        *slot = fd;
    } else {
        fill_slot(slot, fd);
        close(fd);
    }
    refusals->oldest = (refusals->oldest + 1) % REFUSAL_SLOTS;
    timer_start(refusals->timer, LINGER_USEC);
}
