#pragma once

#include <sys/stat.h>

#include "lib/util/error.h"

/* The daemon's own Unix socket, when systemd gives it none. Zero is no socket. */
typedef struct SocketFile {
    const char *path;
    dev_t device;
    ino_t inode;
} SocketFile;

/* Fails if something listens at the path, or if what is there is not a socket. */
int socket_file_check_free(const char *path, Error *error);
/* Replaces a stale socket, and returns the listening descriptor. The path must outlive the result. */
int socket_file_create(const char *path, gid_t group, SocketFile *ret, Error *error);
/* These two leave a file alone that has taken the socket's place. GID_NONE is the daemon's own group. */
int socket_file_set_group(const SocketFile *file, gid_t group, Error *error);
void socket_file_remove(SocketFile *file);
