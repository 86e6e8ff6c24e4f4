#include "lib/syscalls/errno-name.h"

#include <inttypes.h>
#include <string.h>

#include "lib/util/macros.h"

/* The kernel's own codes (include/linux/errno.h). Tracepoints see them; programs mostly do not. */
#define FIRST_PRIVATE 512

static const char *const private_names[] = {
    "ERESTARTSYS",
    "ERESTARTNOINTR",
    "ERESTARTNOHAND",
    "ENOIOCTLCMD",
    "ERESTART_RESTARTBLOCK",
    "EPROBE_DEFER",
    "EOPENSTALE",
    "ENOPARAM",
    NULL,
    "EBADHANDLE",
    "ENOTSYNC",
    "EBADCOOKIE",
    "ENOTSUPP",
    "ETOOSMALL",
    "ESERVERFAULT",
    "EBADTYPE",
    "EJUKEBOX",
    "EIOCBQUEUED",
    "ERECALLCONFLICT",
    "ENOGRACE",
};

static const char *errno_name(int64_t number) {
    if (number > 0 && number < FIRST_PRIVATE)
        return strerrorname_np((int)number);
    if (number >= FIRST_PRIVATE && number < FIRST_PRIVATE + (int64_t)ARRAY_SIZE(private_names))
        return private_names[number - FIRST_PRIVATE];
    return NULL;
}

const char *errno_label(int64_t number, ErrnoLabel *storage) {
    const char *name = errno_name(number);
    if (name)
        return name;
    snprintf(storage->text, sizeof(storage->text), "errno_%" PRId64, number);
    return storage->text;
}
