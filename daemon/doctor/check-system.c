/* What the kernel offers, and what it lets this process do. */

#include <linux/capability.h>
#include <mntent.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#include "daemon/bpf/kernel-needs.h"
#include "daemon/doctor/checkup.h"
#include "lib/events/machine.h"

#define BTF_PATH "/sys/kernel/btf/vmlinux"
#define DEVICES "/sys/bus/event_source/devices"
/* The kernel gives the initial user namespace a fixed number. */
#define INITIAL_USER_NAMESPACE 0xeffffffdU
/* Above this, Debian's and Ubuntu's kernels take nothing less than CAP_SYS_ADMIN. */
#define PARANOID_UPSTREAM_MAX 2

static bool has_capability(unsigned capability) {
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    return syscall(SYS_capget, &header, sets) == 0 &&
           (sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability));
}

static void check_kernel(Checkup *checkup) {
    CLEANUP(buffer_done) Buffer lacks = {0};
    struct utsname system = {0};

    uname(&system);
    const int count = kernel_list_lacks(&lacks);
    if (count > 0)
        checkup_report(checkup, "kernel", FINDING_FAILED, KERNEL_ADVICE, "Linux %s on %s lacks %s",
                       system.release, system.machine, buffer_text(&lacks));
    else if (count < 0)
        checkup_report(checkup, "kernel", FINDING_SKIPPED, NULL,
                       "Linux %s on %s; cannot try its features: %s", system.release, system.machine,
                       count == -ENOENT ? "no BTF" : strerror(-count));
    else
        checkup_report(checkup, "kernel", FINDING_OK, NULL, "Linux %s on %s", system.release, system.machine);
}

static void check_btf(Checkup *checkup) {
    if (machine_has(BTF_PATH))
        checkup_report(checkup, "btf", FINDING_OK, NULL, BTF_PATH);
    else
        checkup_report(
            checkup, "btf", FINDING_FAILED,
            "Boot a kernel built with CONFIG_DEBUG_INFO_BTF=y, as those of all large distributions "
            "are. In a container, mount the host's /sys.",
            "there is no " BTF_PATH ", from which the probe learns the kernel's types");
}

static void check_privileges(Checkup *checkup) {
    struct stat namespace;
    if (stat("/proc/self/ns/user", &namespace) == 0 && namespace.st_ino != INITIAL_USER_NAMESPACE)
        checkup_report(checkup, "privileges", FINDING_DENIED,
                       "Run pmusysd on the host, or in a privileged container that shares the host's users. "
                       "In a unit, leave PrivateUsers= off.",
                       "capabilities inside a user namespace do not reach BPF or the counters");
    else if (has_capability(CAP_SYS_ADMIN))
        checkup_report(checkup, "privileges", FINDING_OK, NULL, "user %u, with CAP_SYS_ADMIN", geteuid());
    else if (has_capability(CAP_BPF) && has_capability(CAP_PERFMON))
        checkup_report(checkup, "privileges", FINDING_OK, NULL,
                       "user %u, with CAP_BPF and CAP_PERFMON; regions also need CAP_SYS_ADMIN", geteuid());
    else
        checkup_report(
            checkup, "privileges", FINDING_DENIED,
            geteuid() == 0 ? "Give the container or the unit these capabilities."
                           : "Run 'sudo pmusys doctor'. To measure without sudo, start the "
                             "service and join the group 'pmusys'.",
            "user %u may not load the probe, which takes CAP_SYS_ADMIN, or CAP_BPF and CAP_PERFMON",
            geteuid());
}

static void check_paranoia(Checkup *checkup) {
    static const char name[] = "perf_event_paranoid";
    long level = 0;

    if (machine_read_number("/proc/sys/kernel/perf_event_paranoid", &level) < 0)
        checkup_report(checkup, name, FINDING_FAILED,
                       "Boot a kernel built with CONFIG_PERF_EVENTS=y, and mount /proc in full.",
                       "the setting cannot be read: this kernel may have no perf events");
    else if (level <= PARANOID_UPSTREAM_MAX)
        checkup_report(checkup, name, FINDING_OK, NULL, "%ld: CAP_PERFMON is enough for counters", level);
    else if (has_capability(CAP_SYS_ADMIN) || !has_capability(CAP_PERFMON))
        checkup_report(checkup, name, FINDING_OK, NULL,
                       "%ld: counters take CAP_SYS_ADMIN, which root and the service have", level);
    else
        checkup_report(checkup, name, FINDING_WARNING,
                       "Add CAP_SYS_ADMIN, or run 'sysctl kernel.perf_event_paranoid=2'.",
                       "%ld: on Debian's and Ubuntu's kernels CAP_PERFMON is then not enough", level);
}

static void check_lockdown(Checkup *checkup) {
    char modes[128];
    const int r = machine_read("/sys/kernel/security/lockdown", modes, sizeof(modes));

    if (r < 0)
        checkup_report(checkup, "lockdown", FINDING_OK, NULL, "none reported");
    else if (strstr(modes, "[confidentiality]"))
        checkup_report(checkup, "lockdown", FINDING_WARNING,
                       "Boot with lockdown=integrity, which allows all that pmusys does.",
                       "confidentiality: the kernel refuses kprobes, and so kernel: regions");
    else
        checkup_report(checkup, "lockdown", FINDING_OK, NULL, "%s",
                       strstr(modes, "[integrity]") ? "integrity, which is no hindrance" : "none");
}

static void check_cgroups(Checkup *checkup) {
    AUTO_FCLOSE FILE *mounts = fopen("/proc/self/mounts", "re");
    for (const struct mntent *mount; mounts && (mount = getmntent(mounts));)
        if (strcmp(mount->mnt_type, "cgroup2") == 0) {
            checkup_report(checkup, "cgroups", FINDING_OK, NULL, "v2 at %s", mount->mnt_dir);
            return;
        }
    checkup_report(checkup, "cgroups", FINDING_WARNING,
                   "Boot with systemd.unified_cgroup_hierarchy=1, or run 'mount -t cgroup2 none DIRECTORY'.",
                   "cgroup v2 is not mounted, so -G, --unit and Cgroups= cannot be used");
}

static void check_regions(Checkup *checkup) {
    const bool user = machine_has(DEVICES "/uprobe");
    const bool kernel = machine_has(DEVICES "/kprobe");

    if (user && kernel)
        checkup_report(checkup, "regions", FINDING_OK, NULL, "uprobes and kprobes");
    else
        checkup_report(checkup, "regions", FINDING_WARNING,
                       user ? "Boot a kernel built with CONFIG_KPROBE_EVENTS=y."
                            : "Boot a kernel built with CONFIG_UPROBE_EVENTS=y and CONFIG_KPROBE_EVENTS=y.",
                       "%s",
                       user     ? "no kprobes, so no kernel: regions"
                       : kernel ? "no uprobes, so no regions in programs"
                                : "neither uprobes nor kprobes, so no regions");
}

void check_system(Checkup *checkup) {
    check_kernel(checkup);
    check_btf(checkup);
    check_privileges(checkup);
    check_paranoia(checkup);
    check_lockdown(checkup);
    check_cgroups(checkup);
    check_regions(checkup);
}
