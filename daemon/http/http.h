#pragma once

#include "daemon/api/request.h"

/* libmicrohttpd inside the event loop, serving the connections that it is given. */
typedef struct Http Http;

int http_new(Api *api, Http **ret, Error *error);
void http_free(Http *http);
DEFINE_CLEANUP(Http, http_free)

/* Takes over an accepted socket. After a failure the socket is still the caller's, to send the error on. */
int http_adopt(Http *http, int fd, const struct sockaddr_storage *address, socklen_t length, Error *error);
/* How long new connections may be idle. */
void http_set_timeout(Http *http, unsigned seconds);
void http_close_tcp_connections(Http *http);
