#pragma once

/* What one client can make the daemon hold. docs/api.md states these; the limits on a profile are in
 * daemon/profile/spec.h. */

#define TARGET_BYTES_MAX 16384 /* a request's path and query */
#define PARAMETERS_MAX 128
#define HEAD_BYTES_MAX 32768 /* all that comes before the body */
#define BODY_BYTES_MAX 65536
/* A longer body is read and dropped up to this size: few clients look for a reply while they send. */
#define BODY_BYTES_DRAINED 4194304
#define JSON_DEPTH_MAX 8

/* How long one client's requests may run before the other clients have their turn. */
#define TURN_USEC 2000

/* A connection is refused once this many are open in all, so TCP cannot shut out the socket's users,
 * nor they root. */
#define CONNECTIONS_MAX 1024
#define CONNECTIONS_MAX_FOR_USERS 768
#define CONNECTIONS_MAX_FOR_TCP 512
/* For each user but root, and each TCP address. */
#define CONNECTIONS_MAX_PER_CLIENT 128

#define PROFILES_MAX_PER_USER 2
#define PROFILES_MAX_FOR_USERS 4 /* of all but root together, so that root finds room */
#define TRACES_MAX_PER_USER 4

#define LEASE_IDLE_SECONDS_DEFAULT 300
#define LEASE_IDLE_SECONDS_MAX 604800

/* A report that is longer than this is kept, and written as its reader takes it. No more are kept for a
 * client whose unread reports hold this many rows; nor, but for root, once all clients' do. */
#define REPORT_BYTES_AT_ONCE 65536
#define UNREAD_ROWS_MAX_PER_CLIENT 262144
#define UNREAD_ROWS_MAX 1048576
