#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The CPU vendor's own event names, from libpfm4, which is set up at the first call. Its header defines
 * again what <linux/perf_event.h> does, so this one takes nothing from either. */

typedef struct VendorCode {
    uint32_t type;
    uint64_t config;
    uint64_t config1;
    bool exclude_user;
    bool exclude_kernel;
} VendorCode;

/* Encodes "[MODEL::]EVENT[:UMASK…][:ATTRIBUTE=N…]". Fails with -ENOENT when this CPU has no such event,
 * -EXDEV when it does not count for one CPU, and -EINVAL, with `ret_cause`, when what follows is wrong. */
int vendor_encode(const char *text, VendorCode *ret, const char **ret_cause);

/* Is given "EVENT" or "EVENT:UMASK". A negative result ends the walk, and is returned from it. */
typedef int (*VendorVisitor)(const char *name, const char *description, void *context);
int vendor_each(VendorVisitor visit, void *context);
/* Whether it has this CPU's own events. */
bool vendor_knows_cpu(void);
