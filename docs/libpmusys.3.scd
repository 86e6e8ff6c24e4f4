libpmusys(3)

# NAME

libpmusys - count performance events around a program's own code

# SYNOPSIS

```
#include <pmusys.h>

int pmusys_begin(const char *name);
int pmusys_end(const char *name);

int pmusys_open(const char *events, pmusys_set **ret,
                pmusys_error *error);
int pmusys_read(pmusys_set *set, pmusys_reading *ret);
void pmusys_subtract(const pmusys_set *set,
                     const pmusys_reading *after,
                     const pmusys_reading *before,
                     pmusys_value *values);
int pmusys_reset(pmusys_set *set);
int pmusys_notify(pmusys_set *set, size_t event, uint64_t period,
                  int signal_number, pmusys_callback callback,
                  void *data, pmusys_error *error);
int pmusys_close(pmusys_set *set);

size_t pmusys_event_count(const pmusys_set *set);
const char *pmusys_event_name(const pmusys_set *set, size_t event);
bool pmusys_is_direct(const pmusys_set *set);
const char *pmusys_status_name(pmusys_status status);
```

Compile and link with *pkg-config --cflags --libs pmusys*.

# DESCRIPTION

The library counts perf events in the calling thread, and subtracts its own cost.
It needs no root, no daemon and no BPF. A list has up to 32 events, written as for
*pmusys stat -e*. If the kernel allows only user mode to be counted, an event's
name gets *:u*.

A reading needs no system call if all the events are hardware events, all CPUs
are of one kind, and the kernel allows it: on x86-64 by default, and on arm64 with
the sysctl *kernel.perf_user_access=1*. Otherwise it is one *read*(2) of all the
events.

## Named regions

A pass is the stretch from *pmusys_begin*() to the *pmusys_end*() of the same name
in the same thread. The name is copied. Passes may nest 64 deep, and the outer
one includes the inner one's work but not the library's. An end also drops the
passes that are still open inside it, such as those that an exception left, and
they count as lost. So does the outermost pass when a 65th begins.

A thread's first pass opens its counters, and its first pass of each name
allocates. Later passes allocate nothing. Neither function changes _errno_.

At *exit*(3) the library reports a row for each name, summed over the threads,
with each event and *wall-time*. There is no report after *\_exit*(2), *execve*(2)
or a fatal signal. The child of a *fork*(2) starts with no passes, and makes a
report of its own if it begins any.

## Sets

*pmusys_open*() starts _events_ in the calling thread. An event that cannot be
counted is no error: its values say why. The events are numbered from 0 in the
order of the list, with *auto* expanded and repeats left out;
*pmusys_event_count*() and *pmusys_event_name*() give them. *pmusys_is_direct*()
says whether readings need no system call.

*pmusys_read*() takes a reading, and is safe in a signal handler.
*pmusys_subtract*() fills in a _pmusys_value_ for each event, with what happened
between two readings, less the cost of those and of any readings between them. If
_before_ is NULL, the values are since *pmusys_open*() or the last
*pmusys_reset*(). A value has a _count_, a _status_, and a _reason_ unless the
status is the first of these:

*PMUSYS_COUNTING*
	The event was counted throughout. A count smaller than the error in the
	library's cost may be negative.

*PMUSYS_PARTIAL*
	The count is not that of the whole stretch, usually because the counters
	were multiplexed. It is raw, and is not scaled.

*PMUSYS_NOT_COUNTED*
	The event was refused or got no counter, or a reading failed. The count is
	*PMUSYS_NO_COUNT*.

*PMUSYS_NOT_SUPPORTED*
	This machine does not have the event. The count is *PMUSYS_NO_COUNT*.

*pmusys_status_name*() gives the word that reports use for a status.

Only the thread that opened a set may read or reset it. Close it with
*pmusys_close*() before that thread ends. The child of a fork may only close it.

## Callbacks

After *pmusys_notify*(), the set's thread runs

```
void callback(size_t event, uint64_t count, void *data);
```

each time the event passes another _period_; _count_ is _period_, then twice
that, and so on. It runs in a handler for _signal_number_, so it may call only
what *signal-safety*(7) lists, *pmusys_read*() and *pmusys_subtract*(). *SIGIO* is a
good choice. Calls that fall due while the signal is blocked are made when it is
unblocked. The library installs no other handler, and this one stays after the set
is closed.

A callback on a hardware event takes one more counter. The signal and the callback
are counted like the program's own code, so _period_ must be well above their
cost. The kernel stops a counter that interrupts more often than
*kernel.perf_event_max_sample_rate*.

# RETURN VALUE

Functions that return _int_ give 0, or one of these, negated. If _error_ is not
NULL, its _message_ says more.

*EINVAL*, *ENOENT*, *E2BIG*
	A bad argument, an unknown event, or too many events. *pmusys_begin*() gives
	the same for a mistake in *PMUSYS_EVENTS*, which it prints once.

*ENOENT*
	*pmusys_end*(): the thread has no open pass of that name.

*EPERM*
	The set belongs to another thread or process. *pmusys_close*() minds another
	thread only if the set has a callback.

*EBUSY*
	*pmusys_notify*(): the program has a handler for the signal.
	*pmusys_begin*() and *pmusys_end*(): a signal handler or an allocator called
	them from inside the library.

*EEXIST*, *ENODATA*
	*pmusys_notify*(): the event has a callback already, or is not counted. It
	may also give an error of *perf_event_open*(2).

*EBADF*
	The program has closed the set's descriptors.

*ENOMEM*
	Out of memory.

# ENVIRONMENT

These are for named regions. They are read at the first pass, and ignored in a
set-user-ID program.

*PMUSYS_EVENTS*
	The events; by default *auto*.

*PMUSYS_REPORT*
	The file for the report, as JSON that *pmusys diff* reads. The first *%p*
	becomes the process ID. Without *%p*, the child of a fork adds a dot and its
	ID. If the variable is not set, or the file cannot be written, a table goes to
	standard error.

# SEE ALSO

*pmusys*(1), *perf_event_open*(2), and _library.md_ in the manual of pmusys.
