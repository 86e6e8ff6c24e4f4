#include "daemon/api/peer.h"

#include <poll.h>
#include <string.h>

#include "daemon/api/procfs.h"
#include "lib/util/macros.h"

#ifndef SO_PEERPIDFD
#define SO_PEERPIDFD 77 /* Linux 6.5 */
#endif

static int read_groups(int socket, IdList *groups) {
    socklen_t size = 0;

    if (getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, NULL, &size) == 0)
        return 0;
    if (errno != ERANGE)
        return -errno;

    AUTO_FREE gid_t *ids = malloc(size);
    if (!ids)
        return -ENOMEM;
    if (getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, ids, &size) < 0)
        return -errno;

    for (size_t i = 0; i < size / sizeof(gid_t); i++)
        if (id_list_add(groups, ids[i]) < 0)
            return -ENOMEM;
    return 0;
}

static struct in6_addr mapped_address(const struct sockaddr_storage *address) {
    if (address->ss_family == AF_INET6)
        return ((const struct sockaddr_in6 *)address)->sin6_addr;

    struct in6_addr mapped = {.s6_addr = {[10] = 0xff, [11] = 0xff}};
    memcpy(&mapped.s6_addr[12], &((const struct sockaddr_in *)address)->sin_addr, sizeof(struct in_addr));
    return mapped;
}

int peer_read(int socket, const struct sockaddr_storage *address, Peer *ret) {
    Peer peer = {.socket = socket, .remote = address->ss_family != AF_UNIX, .uid = UID_NONE, .gid = GID_NONE};

    if (peer.remote) {
        peer.address = mapped_address(address);
        *ret = peer;
        return 0;
    }

    struct ucred credentials;
    socklen_t size = sizeof(credentials);
    if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &credentials, &size) < 0)
        return -errno;
    peer.uid = credentials.uid;
    peer.gid = credentials.gid;
    peer.pid = credentials.pid;
    peer.accepted_ticks = procfs_ticks_now();

    const int r = read_groups(socket, &peer.groups);
    if (r < 0) {
        peer_done(&peer);
        return r;
    }
    *ret = peer;
    return 0;
}

void peer_done(Peer *peer) {
    id_list_done(&peer->groups);
}

bool peer_in_group(const Peer *peer, gid_t group) {
    return group != GID_NONE && (peer->gid == group || id_list_contains(&peer->groups, group));
}

bool peer_hung_up(const Peer *peer) {
    struct pollfd request = {.fd = peer->socket};
    return poll(&request, 1, 0) > 0;
}

/* Before Linux 6.5 there is only the number. A process that started after the connection has reused it. */
static int open_pidfd_by_number(const Peer *peer) {
    uint64_t started;

    if (peer->pid == 0)
        return -EREMOTE;
    AUTO_CLOSE int pidfd = procfs_pidfd_open(peer->pid);
    if (pidfd >= 0 && procfs_start_ticks(pidfd, &started) >= 0 && started > peer->accepted_ticks)
        return -ESRCH;
    return TAKE_FD(pidfd);
}

static int open_pidfd(const Peer *peer) {
    int pidfd;
    socklen_t size = sizeof(pidfd);

    if (getsockopt(peer->socket, SOL_SOCKET, SO_PEERPIDFD, &pidfd, &size) == 0)
        return pidfd;
    if (errno == ENOPROTOOPT)
        return open_pidfd_by_number(peer);
    /* For a process that was reaped, kernels before 6.16 say EINVAL. */
    return errno == EINVAL ? -ESRCH : -errno;
}

int peer_open_pidfd(const Peer *peer) {
    AUTO_CLOSE int pidfd = open_pidfd(peer);
    struct pollfd exited = {.fd = pidfd, .events = POLLIN};

    return pidfd >= 0 && poll(&exited, 1, 0) > 0 ? -ESRCH : TAKE_FD(pidfd);
}

bool peer_pid_namespace(const Peer *peer, uint32_t claimed, uint32_t *ret) {
    ProcessPlace place = {.nested = true};

    if (peer->pid > 0) {
        AUTO_CLOSE int pidfd = peer_open_pidfd(peer);
        /* Where /proc tells nothing, only a claim speaks against the daemon's own namespace. */
        if (pidfd < 0 || procfs_process_place(pidfd, &place) < 0)
            place.nested = claimed != 0;
    }

    const uint32_t inode = place.pid_namespace != 0 ? place.pid_namespace : claimed;
    *ret = place.nested && inode != procfs_own_pid_namespace() ? inode : 0;
    return !place.nested || inode != 0;
}
