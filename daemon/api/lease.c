#include "daemon/api/lease.h"

#include <fcntl.h>
#include <string.h>
#include <utlist.h>

#include "daemon/log.h"
#include "daemon/timer.h"

struct Lease {
    LeaseSet *set; /* NULL once it has ended */
    char name[PROFILE_NAME_MAX + 1];
    uint32_t idle_seconds;
    unsigned holds;
    sd_event_source *idle_timer;
    sd_event_source *owner_watch;
    Lease *next;
};

static void lease_unwatch(Lease *lease) {
    lease->idle_timer = sd_event_source_disable_unref(lease->idle_timer);
    lease->owner_watch = sd_event_source_disable_unref(lease->owner_watch);
}

static void lease_free(Lease *lease) {
    lease_unwatch(lease);
    free(lease);
}

DEFINE_CLEANUP(Lease, lease_free)

static int on_idle(UNUSED sd_event_source *source, UNUSED uint64_t usec, void *userdata) {
    Lease *lease = userdata;

    if (lease->holds == 0) {
        log_info("profile '%s' ended: no request for %u s", lease->name, lease->idle_seconds);
        lease_end(lease);
    }
    return 0;
}

static int on_owner_exit(UNUSED sd_event_source *source, UNUSED int fd, UNUSED uint32_t events,
                         void *userdata) {
    Lease *lease = userdata;

    log_info("profile '%s' ended: the process that made it has exited", lease->name);
    lease_end(lease);
    return 0;
}

static int watch_owner(Lease *lease, int pidfd) {
    AUTO_CLOSE int copy = fcntl(pidfd, F_DUPFD_CLOEXEC, 0);
    if (copy < 0)
        return -errno;

    const int r = sd_event_add_io(lease->set->loop, &lease->owner_watch, copy, EPOLLIN, on_owner_exit, lease);
    if (r < 0)
        return r;
    TAKE_FD(copy);
    return sd_event_source_set_io_fd_own(lease->owner_watch, true);
}

int lease_start(LeaseSet *set, const ProfileSpec *spec, uint32_t idle_seconds, int owner_pidfd, Profile **ret,
                Error *error) {
    CLEANUP(lease_freep) Lease *lease = malloc(sizeof(Lease));
    if (!lease)
        return error_no_memory(error);
    *lease = (Lease){.set = set, .idle_seconds = idle_seconds};
    memcpy(lease->name, spec->name, sizeof(lease->name));

    int r = timer_new(set->loop, TIMER_COARSE_USEC, on_idle, lease, &lease->idle_timer);
    if (r >= 0 && owner_pidfd >= 0)
        r = watch_owner(lease, owner_pidfd);
    if (r < 0)
        return error_set(error, -r, "no-resources", "cannot watch the profile's owner: %s", strerror(-r));

    r = profile_set_add(set->profiles, spec, ret, error);
    if (r < 0)
        return r;

    lease_renew(lease);
    lease->next = set->leases;
    set->leases = TAKE_PTR(lease);
    return 0;
}

void lease_end(Lease *lease) {
    LeaseSet *set = TAKE_PTR(lease->set);
    Profile *profile = profile_set_find(set->profiles, lease->name);

    if (profile && !profile->spec.configured)
        profile_set_remove(set->profiles, profile);
    LL_DELETE(set->leases, lease);
    lease_unwatch(lease);
    if (lease->holds == 0)
        lease_free(lease);
}

void lease_set_done(LeaseSet *set) {
    for (Lease *lease; (lease = set->leases);) {
        set->leases = lease->next;
        lease_free(lease);
    }
}

Lease *lease_find(const LeaseSet *set, const char *name) {
    for (Lease *lease = set->leases; lease; lease = lease->next)
        if (strcmp(lease->name, name) == 0)
            return lease;
    return NULL;
}

void lease_renew(Lease *lease) {
    if (lease && lease->set && lease->idle_seconds > 0)
        timer_start(lease->idle_timer, lease->idle_seconds * USEC_PER_SECOND);
}

Lease *lease_hold(Lease *lease) {
    if (lease)
        lease->holds++;
    return lease;
}

void lease_release(Lease *lease) {
    if (!lease)
        return;
    lease_renew(lease);
    if (--lease->holds == 0 && !lease->set)
        lease_free(lease);
}

void lease_write_status(const Lease *lease, JsonWriter *writer) {
    if (!lease)
        return;
    if (lease->idle_seconds > 0)
        jw_uint(writer, "idle_seconds", lease->idle_seconds);
    else
        jw_null(writer, "idle_seconds");
    jw_bool(writer, "owner_exit", lease->owner_watch != NULL);
}
