#pragma once

/* Stack samples, as the probe sends them to the daemon, which names and sums them. */

#include "bpf/shared/config.h"

/* The kernel's default for kernel.perf_event_max_stack. */
#define STACK_FRAMES_MAX 127
/* Enough to see whether a waker is an interrupt. */
#define WAKER_FRAMES_MAX 64
#define NO_SITE SITES

typedef enum StackSource {
    SOURCE_TIMER,
    SOURCE_STACK_EVENT, /* the one other thing that a profile may weigh stacks by */
    STACK_SOURCES,
} StackSource;

/* The cookie of a timer, which serves all profiles. That of another event is its profile's number. */
#define TIMER_COOKIE 0xffff

enum {
    STACK_IN_USER = 1 << 0,
    STACK_AFTER_CALL = 1 << 1,  /* in user mode, at the instruction that a syscall returned to */
    STACK_AFTER_FAULT = 1 << 2, /* likewise a page fault */
    STACK_OF_WORKER = 1 << 3,
    STACK_OF_SLEEP = 1 << 4,
    STACK_HIDES_WAKER = 1 << 5,
};

typedef struct StackRecord {
    __u64 weight;
    RowKey caller; /* as far as the profile records it */
    char waker[COMM_SIZE];
    __u32 serial; /* the profile's */
    __u16 site;   /* by the saved registers, which are stale outside a call */
    __u8 profile;
    __u8 source;
    __u8 flags;
    __u8 n_frames;
    __u8 n_waker_frames;
    /* Each stack from its leaf, the waker's second. Only those in use are sent. */
    __u64 frames[STACK_FRAMES_MAX + WAKER_FRAMES_MAX];
} StackRecord;

#define SYMBOL_SIZE 256
