/* libpmusys: performance counters around your own code. See libpmusys(3).
 * SPDX-License-Identifier: LGPL-2.1-or-later */

#ifndef PMUSYS_H
#define PMUSYS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Functions that return int give 0 or a negative errno. */

/* ---- Named regions. PMUSYS_EVENTS chooses the events, and the report is written at exit. ---- */

int pmusys_begin(const char *name);
/* Ends this thread's innermost pass of that name; -ENOENT if it has none. */
int pmusys_end(const char *name);

/* ---- Sets of events. A set counts in the thread that opened it. ---- */

#define PMUSYS_EVENTS_MAX 32
#define PMUSYS_NO_COUNT INT64_MIN

typedef struct pmusys_set pmusys_set;

typedef struct pmusys_error {
    char message[768];
} pmusys_error;

/* Only for pmusys_subtract(): the members are private. */
typedef struct pmusys_reading {
    uint64_t serial;
    uint64_t times[2];
    uint64_t counts[PMUSYS_EVENTS_MAX];
} pmusys_reading;

typedef enum pmusys_status {
    PMUSYS_COUNTING,
    PMUSYS_PARTIAL, /* the count is not that of the whole stretch, and is not scaled */
    PMUSYS_NOT_COUNTED,
    PMUSYS_NOT_SUPPORTED
} pmusys_status;

typedef struct pmusys_value {
    int64_t count; /* net of the library's cost; PMUSYS_NO_COUNT unless counting or partial */
    pmusys_status status;
    const char *reason; /* NULL when counting; valid until the set is closed */
} pmusys_value;

/* `events` is a list as for `pmusys stat -e`. An event that cannot be counted is no error: its values have a
 * status and a reason. `error` may be NULL. */
int pmusys_open(const char *events, pmusys_set **ret, pmusys_error *error);
/* -EPERM if the set has a callback and belongs to another thread. `set` may be NULL. */
int pmusys_close(pmusys_set *set);

size_t pmusys_event_count(const pmusys_set *set);
/* With ":u" added where only user mode may be counted. NULL past the last event. */
const char *pmusys_event_name(const pmusys_set *set, size_t event);
/* Whether a reading needs no system call. */
bool pmusys_is_direct(const pmusys_set *set);
/* "counting", "partial", "not-counted" or "not-supported". */
const char *pmusys_status_name(pmusys_status status);

/* -EPERM in another thread, or in the child of a fork. */
int pmusys_read(pmusys_set *set, pmusys_reading *ret);
/* Fills in one value for each event. With `before` NULL, they are since the set was opened or last reset. */
void pmusys_subtract(const pmusys_set *set, const pmusys_reading *after, const pmusys_reading *before,
                     pmusys_value *values);
int pmusys_reset(pmusys_set *set);

/* Runs in a signal handler. `count` is the multiple of the period that the event has passed. */
typedef void (*pmusys_callback)(size_t event, uint64_t count, void *data);
/* Calls back each time the event passes another `period`, counted from now. It installs a handler for
 * `signal_number`, such as SIGIO, and fails with -EBUSY if the program has one. */
int pmusys_notify(pmusys_set *set, size_t event, uint64_t period, int signal_number, pmusys_callback callback,
                  void *data, pmusys_error *error);

#ifdef __cplusplus
}
#endif

#endif
