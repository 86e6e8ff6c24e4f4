#pragma once

#include <netinet/in.h>
#include <stdbool.h>
#include <sys/socket.h>
#include <sys/types.h>

#include "daemon/config/group.h"
#include "lib/util/list.h"

#define UID_NONE ((uid_t)-1)

/* The other end of a connection, as the kernel recorded it at connect(2). Access is decided from `uid`,
 * `gid` and `groups` alone, which neither a reused PID nor a later execve can change. */
typedef struct Peer {
    int socket;
    bool remote;             /* over TCP, with no credentials */
    struct in6_addr address; /* of a remote peer; IPv4 is mapped */
    uid_t uid;               /* UID_NONE when remote */
    gid_t gid;
    IdList groups;
    pid_t pid; /* 0 when the daemon's PID namespace cannot see it */
    uint64_t accepted_ticks;
} Peer;

int peer_read(int socket, const struct sockaddr_storage *address, Peer *ret);
void peer_done(Peer *peer);

bool peer_in_group(const Peer *peer, gid_t group);
bool peer_hung_up(const Peer *peer);

/* A pidfd of the process that connected. Fails with -ESRCH when that has exited, and with -EREMOTE when
 * it is in a PID namespace that this kernel gives no way into. */
int peer_open_pidfd(const Peer *peer);

/* The inode of the peer's PID namespace, 0 if that is the daemon's own. Where the daemon may not look,
 * `claimed` is taken (0: no claim). Returns false if the namespace is another one, and unknown. */
bool peer_pid_namespace(const Peer *peer, uint32_t claimed, uint32_t *ret);
