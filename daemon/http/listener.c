#include "daemon/http/listener.h"

#include <fcntl.h>
#include <string.h>
#include <sys/resource.h>

#include "daemon/timer.h"

#define ACCEPTS_AT_ONCE 16
#define PAUSE_USEC 100000

struct Listener {
    int fd;
    Http *http;
    Refusals *refusals;
    sd_event_source *ready;
    sd_event_source *pause;
};

static int accept_from(const Listener *listener, struct sockaddr_storage *ret_address,
                       socklen_t *ret_length) {
    *ret_length = sizeof(*ret_address);
    const int fd =
        accept4(listener->fd, (struct sockaddr *)ret_address, ret_length, SOCK_NONBLOCK | SOCK_CLOEXEC);
    return fd < 0 ? -errno : fd;
}

static bool is_shortage(int r) {
    return r == -EMFILE || r == -ENFILE || r == -ENOMEM || r == -ENOBUFS;
}

static void describe_shortage(int errnum, Error *error) {
    struct rlimit limit = {0};

    getrlimit(RLIMIT_NOFILE, &limit);
    if (errnum == EMFILE)
        error_format(error, "no-resources",
                     "pmusysd has run out of file descriptors (its limit is %ju). Measuring goes on. Close "
                     "connections, or raise LimitNOFILE=",
                     (uintmax_t)limit.rlim_cur);
    else
        error_format(error, "no-resources", "pmusysd cannot take a connection: %s", strerror(errnum));
}

static void refuse_for_shortage(Listener *listener, int errnum) {
    struct sockaddr_storage address;
    socklen_t length;
    Error error;

    describe_shortage(errnum, &error);
    refusals_make_room(listener->refusals);
    const int fd = accept_from(listener, &address, &length);
    if (fd >= 0) {
        refusals_send(listener->refusals, fd, &error);
    } else if (is_shortage(fd)) {
        /* The socket stays readable, and would keep the loop spinning. */
        refusals_log(listener->refusals, &error);
        sd_event_source_set_enabled(listener->ready, SD_EVENT_OFF);
        timer_start(listener->pause, PAUSE_USEC);
    }
}

static int on_ready(UNUSED sd_event_source *source, UNUSED int ready_fd, UNUSED uint32_t events,
                    void *userdata) {
    Listener *listener = userdata;

    for (int i = 0; i < ACCEPTS_AT_ONCE; i++) {
        struct sockaddr_storage address;
        socklen_t length;
        Error error;

        const int fd = accept_from(listener, &address, &length);
        /* accept(2) wants a free descriptor before it looks for a connection: only the first is sure to wait.
         */
        if (i == 0 && is_shortage(fd))
            refuse_for_shortage(listener, -fd);
        if (fd < 0)
            break;
        if (http_adopt(listener->http, fd, &address, length, &error) < 0)
            refusals_send(listener->refusals, fd, &error);
    }
    return 0;
}

static int on_pause_over(UNUSED sd_event_source *source, UNUSED uint64_t usec, void *userdata) {
    const Listener *listener = userdata;

    sd_event_source_set_enabled(listener->ready, SD_EVENT_ON);
    return 0;
}

int listener_new(sd_event *loop, int fd, Http *http, Refusals *refusals, Listener **ret, Error *error) {
    CLEANUP(listener_freep) Listener *listener = malloc(sizeof(Listener));
    if (!listener) {
        close(fd);
        return error_no_memory(error);
    }
    *listener = (Listener){.fd = fd, .http = http, .refusals = refusals};

    int r = fcntl(fd, F_SETFL, O_NONBLOCK) < 0 ? -errno : 0;
    if (r >= 0)
        r = sd_event_add_io(loop, &listener->ready, fd, EPOLLIN, on_ready, listener);
    if (r >= 0)
        r = timer_new(loop, TIMER_COARSE_USEC, on_pause_over, listener, &listener->pause);
    if (r < 0)
        return error_set(error, -r, "no-resources", "cannot watch a listening socket: %s", strerror(-r));
    *ret = TAKE_PTR(listener);
    return 0;
}

void listener_free(Listener *listener) {
    sd_event_source_disable_unref(listener->ready);
    sd_event_source_disable_unref(listener->pause);
    close(listener->fd);
    free(listener);
}
