#pragma once

#include "daemon/profile/spec.h"

/* The body of POST /v1/profiles. */
typedef struct ProfileBody {
    ProfileSpec spec;      /* its name is "" unless one was chosen; its pid_namespace is a claim */
    uint32_t idle_seconds; /* 0 if not given */
    bool owner_exit;

    /* As they were given. They are in `spec` too. */
    char *name;
    char *syscalls;
    char *exclude;
    KeyList by;
} ProfileBody;

/* Needs no daemon. Fills in a zeroed struct, which is to be released after a failure too. The limits and the
 * events are left to profile_spec_check(). */
int profile_body_parse(const char *text, size_t length, ProfileBody *body, Error *error);
void profile_body_done(ProfileBody *body);
