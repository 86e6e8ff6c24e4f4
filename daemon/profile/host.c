#include "daemon/profile/host.h"

#include <string.h>
#include <sys/utsname.h>

#include "lib/syscalls/syscall-table.h"
#include "lib/util/file.h"
#include "lib/util/text.h"

/* arm64 has no model name, only the numbers of its maker and part. */
static bool read_arm_cpu(Host *host) {
    AUTO_FREE char *text = NULL;
    if (file_read_line("/sys/devices/system/cpu/cpu0/regs/identification/midr_el1", &text) < 0)
        return false;

    const unsigned long long midr = strtoull(text, NULL, 16);
    snprintf(host->cpu, sizeof(host->cpu), "implementer 0x%02llx part 0x%03llx", midr >> 24 & 0xff,
             midr >> 4 & 0xfff);
    return true;
}

/* Reads no further than the first CPU: on a large machine the whole file is slow. */
static void read_cpu(Host *host) {
    AUTO_FCLOSE FILE *file = read_arm_cpu(host) ? NULL : fopen("/proc/cpuinfo", "re");
    char line[256];

    while (file && fgets(line, sizeof(line), file))
        if (text_after_prefix(line, "model name") && strchr(line, ':')) {
            snprintf(host->cpu, sizeof(host->cpu), "%s", text_trim(strchr(line, ':') + 1));
            return;
        }
}

void host_read(Host *ret) {
    *ret = (Host){.cpu = "unknown", .cpus = 1};
    snprintf(ret->arch, sizeof(ret->arch), "%s", abi_name(host_abi(0)));
    read_cpu(ret);
    host_update(ret);
}

void host_update(Host *host) {
    struct utsname names;
    const long cpus = sysconf(_SC_NPROCESSORS_ONLN);

    if (cpus > 0)
        host->cpus = (unsigned)cpus;
    if (uname(&names) == 0) {
        snprintf(host->name, sizeof(host->name), "%s", names.nodename);
        snprintf(host->kernel, sizeof(host->kernel), "%s", names.release);
    }
}

ReportHost host_describe(const Host *host) {
    return (ReportHost){host->name, host->kernel, host->arch, host->cpu, host->cpus};
}
