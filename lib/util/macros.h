#pragma once

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h> /* MIN, MAX */
#include <unistd.h>

#define CACHE_LINE 64
#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(format_index, first_index) __attribute__((format(printf, format_index, first_index)))
#define UNUSED __attribute__((unused))
/* -1, 0 or 1, for qsort(). */
#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))
#define SWAP(a, b)                 \
    do {                           \
        __typeof__(a) held_ = (a); \
        (a) = (b);                 \
        (b) = held_;               \
    } while (0)

/* `CLEANUP(thing_freep) Thing *thing = NULL;` releases the thing when it goes out of scope. */
#define CLEANUP(function) __attribute__((cleanup(function)))

/* Defines `functionp`, the form of a destructor that CLEANUP takes. */
#define DEFINE_CLEANUP(type, function)               \
    static inline void function##p(type **pointer) { \
        if (*pointer)                                \
            function(*pointer);                      \
    }

/* Hand a pointer or a descriptor on, so that its cleanup does nothing. */
#define TAKE_PTR(pointer)                       \
    ({                                          \
        __typeof__(pointer) taken_ = (pointer); \
        (pointer) = NULL;                       \
        taken_;                                 \
    })
#define TAKE_FD(fd)              \
    ({                           \
        const int taken_ = (fd); \
        (fd) = -1;               \
        taken_;                  \
    })

static inline void freep(void *pointer) {
    free(*(void **)pointer);
}

static inline void closep(const int *fd) {
    if (*fd >= 0) {
        const int saved = errno;
        close(*fd);
        errno = saved;
    }
}

DEFINE_CLEANUP(FILE, fclose)

#define AUTO_FREE CLEANUP(freep)
#define AUTO_CLOSE CLEANUP(closep)
#define AUTO_FCLOSE CLEANUP(fclosep)
