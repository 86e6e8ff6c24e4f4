#pragma once

/* What a stack sample is: the part of the account that it belongs to, its syscall, and the frames to show.
 * The kernel marks none of that, so it is read from the names of its entry code. */

#include "daemon/store/stacks.h"

typedef enum FrameRole {
    ROLE_PLAIN,
    ROLE_GLUE,     /* the way in, for any reason */
    ROLE_DISPATCH, /* the way from a syscall instruction to its handler */
    ROLE_ENTRY,    /* what that way calls beside the handler */
    ROLE_FAULT,
    ROLE_IRQ,
    ROLE_SOFTIRQ,
    ROLE_TRACEPOINT, /* one that the probe uses */
    ROLE_BPF_RUNNER, /* runs the programs of any tracepoint */
    ROLE_OWN_PROGRAM,
    ROLE_OTHER_PROGRAM,
} FrameRole;

typedef struct Frame {
    const char *name;
    FrameRole role;
} Frame;

FrameRole frame_role(const char *name);

/* `frames` are those of the record, by name. The kernel cuts a stack at `depth_max`. `is_restricted` leaves
 * out what interrupts did, which may be for another user. */
void stack_classify(const StackRecord *record, const Frame *frames, size_t depth_max, bool is_restricted,
                    StackKey *ret);
