#pragma once

#include "daemon/config/config.h"
#include "daemon/history/history.h"
#include "daemon/profile/profile-set.h"

/* The API: its listening sockets, its connections, and the profiles that clients have made. */
typedef struct Server Server;

/* A private server serves its own user, as if that were root, and no other. */
int server_new(sd_event *loop, ProfileSet *profiles, const History *history, bool private, Server **ret,
               Error *error);
void server_free(Server *server);
DEFINE_CLEANUP(Server, server_free)

/* Serves on a listening socket from now on. Takes it over, also when it fails. */
int server_add_socket(Server *server, int fd, Error *error);
/* Moves the TCP port, or closes it for an address of length 0. Follow it with server_configure(), or, if it
 * or another part of the configuration fails, with server_undo_listen(). */
int server_try_listen(Server *server, const Address *address, Error *error);
int server_undo_listen(Server *server, Error *error);
/* Applies [Daemon]. The configuration must stay until the next call. */
void server_configure(Server *server, const Config *config);
/* For the status. `failure` is NULL after a reload that worked. */
void server_note_reload(Server *server, const Error *failure);
