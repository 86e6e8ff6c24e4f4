#pragma once

#include "daemon/http/http.h"
#include "daemon/http/refusals.h"

/* Accepts the connections of one listening socket, and hands each to the HTTP server or refuses it. */
typedef struct Listener Listener;

/* Takes over the socket, also when it fails. */
int listener_new(sd_event *loop, int fd, Http *http, Refusals *refusals, Listener **ret, Error *error);
void listener_free(Listener *listener);
DEFINE_CLEANUP(Listener, listener_free)
