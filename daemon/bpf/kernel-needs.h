#pragma once

#include "lib/util/buffer.h"

#define KERNEL_ADVICE "Boot a kernel that has them, as the distributions' builds of Linux 6.1 and later do."

/* What the probe cannot do without; kernel-features.h has what it can. Each is tried or looked up in the
 * kernel's BTF, since distributions backport.
 *
 * Lists what this kernel lacks, by name and with commas, and returns how many that is. Returns a negative
 * errno where there is no telling, as without BTF or privileges. */
int kernel_list_lacks(Buffer *names);
