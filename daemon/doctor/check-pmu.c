/* Whether there is a PMU, how much of it is free, and whether it tells the truth. */

#include <inttypes.h>
#include <sched.h>
#include <string.h>

#include "daemon/counters/hardware.h"
#include "daemon/doctor/checkup.h"
#include "lib/events/machine.h"
#include "lib/events/pmu.h"

/* 'auto' takes four counters, of which cycles has a fixed one on all but AMD, and the service leaves one. */
#define COUNTERS_FOR_AUTO 4
#define LOOP_TURNS UINT64_C(1000000)
#define LOOP_INSTRUCTIONS (2 * LOOP_TURNS)
/* Room for the code around the loop, and for CPUs that count an interrupt as an instruction. */
#define LOOP_TOLERANCE (LOOP_INSTRUCTIONS / 100)
#define LOOP_ATTEMPTS 5

#define FIX_KVM                                                                                              \
    "In KVM, give the guest the host's CPU: '-cpu host,pmu=on' for QEMU, or <cpu mode='host-passthrough'/> " \
    "and <pmu state='on'/> for libvirt; on an x86 host, kvm.enable_pmu must be Y. In a cloud, choose an "    \
    "instance type that has a PMU, such as bare metal."

/* By the maker that the firmware names. */
static const struct {
    const char *vendor;
    const char *fix;
} hypervisors[] = {
    {"QEMU", FIX_KVM},
    {"Amazon EC2", "On EC2, use a .metal instance, or a type and size that offers the PMU."},
    {"Google", "On Compute Engine, use a machine type that offers the PMU, and create the VM with "
               "--performance-monitoring-unit=standard."},
    {"VMware", "In VMware, power the VM off and turn on 'virtual CPU performance counters' (vpmc.enable)."},
    {"Microsoft", "In Hyper-V, power the VM off and run 'Set-VMProcessor NAME -Perfmon @(\"pmu\")' on the "
                  "host. In Azure, choose a size that offers the PMU."},
    {"Xen", "In Xen, boot the hypervisor with vpmu=on."},
    {"innotek", "VirtualBox has no virtual PMU: use KVM, or the host itself."},
};

static const char *fix_for_hypervisor(void) {
    char vendor[128];
    if (machine_read("/sys/class/dmi/id/sys_vendor", vendor, sizeof(vendor)) == 0)
        for (size_t i = 0; i < ARRAY_SIZE(hypervisors); i++)
            if (strstr(vendor, hypervisors[i].vendor))
                return hypervisors[i].fix;
    return "A VM has a PMU only if its hypervisor passes one on. " FIX_KVM
           " On real hardware, 'dmesg | grep -i -e pmu -e perf' tells why the driver did not start.";
}

static void report_pmus(Checkup *checkup, const PmuList *pmus) {
    CLEANUP(buffer_done) Buffer names = {0};
    for (size_t i = 0; i < pmus->count; i++)
        if (pmus->items[i].core)
            buffer_printf(&names, "%s%s", names.length > 0 ? ", " : "", pmus->items[i].name);
    checkup_report(checkup, "pmu", FINDING_OK, NULL, "%s", buffer_text(&names));
}

/* Says why a trial could not be made. */
static void report_untried(Checkup *checkup, const char *name, int errnum) {
    if (checkup->denied && (errnum == EACCES || errnum == EPERM))
        checkup_report(checkup, name, FINDING_SKIPPED, NULL, "it takes privileges");
    else if (hardware_lacks_event(errnum))
        checkup_report(checkup, name, FINDING_WARNING, fix_for_hypervisor(),
                       "the PMU cannot count instructions");
    else if (errnum == EBUSY)
        checkup_report(checkup, name, FINDING_SKIPPED, NULL, "no counter is free");
    else
        checkup_report(
            checkup, name, FINDING_WARNING,
            "See the checks above. In a container, the seccomp profile must allow perf_event_open.",
            "cannot open a counter: %s", strerror(errnum));
}

static void check_free_counters(Checkup *checkup) {
    unsigned total = 0;
    unsigned n_free = 0;
    const int r = hardware_count_counters(&total, &n_free);
    if (r < 0) {
        report_untried(checkup, "counters", -r);
        return;
    }

    const bool watchdog = machine_has_nmi_watchdog();
    const char *fix = NULL;
    if (n_free < MIN(total, COUNTERS_FOR_AUTO))
        fix = watchdog ? "Run 'sysctl kernel.nmi_watchdog=0', and end what else has pinned counters."
                       : "End what has pinned the others, such as a perf with :D events.";
    else if (total < COUNTERS_FOR_AUTO)
        fix = "None is needed: 'auto' takes what fits of cycles, cache-misses, instructions and "
              "cache-references, in that order. 'pmusys stat -r' spreads more events over its runs.";
    checkup_report(checkup, "counters", fix ? FINDING_WARNING : FINDING_OK, fix,
                   "%u of %u general counters are free on CPU %d%s", n_free, total, sched_getcpu(),
                   watchdog ? "; the NMI watchdog is on" : "");
}

static void run_loop(void) {
    uint64_t turns = LOOP_TURNS;
#if defined(__x86_64__)
    __asm__ volatile("1: dec %0\n jnz 1b" : "+r"(turns) : : "cc");
#elif defined(__aarch64__)
    __asm__ volatile("1: subs %0, %0, #1\n b.ne 1b" : "+r"(turns) : : "cc");
#else
#error "no loop of known length for this architecture"
#endif
}

/* Where cores differ, a thread's counter runs on one kind only, so there it takes the CPU's counter. */
static int count_loop(bool cores_differ, uint64_t *ret) {
    CLEANUP(perf_close)
    int fd =
        hardware_open(&hardware_user_instructions, cores_differ ? sched_getcpu() : PERF_THIS_THREAD, false);
    PerfReading before = {0};
    PerfReading after = {0};

    int r = fd < 0 ? fd : perf_read(fd, &before);
    if (r < 0)
        return r;
    run_loop();
    r = perf_read(fd, &after);
    *ret = after.count - before.count;
    return r == 0 && after.time_running != after.time_enabled ? -EBUSY : r;
}

static bool is_loop_length(uint64_t count) {
    return count + LOOP_TOLERANCE >= LOOP_INSTRUCTIONS && count <= LOOP_INSTRUCTIONS + LOOP_TOLERANCE;
}

static void check_counting(Checkup *checkup, const PmuList *pmus) {
    uint64_t count = 0;
    int r = 0;
    /* A CPU's counter also counts a thread that gets in between. */
    for (unsigned i = 0; i < LOOP_ATTEMPTS && r == 0 && !is_loop_length(count); i++)
        r = count_loop(pmus->n_core > 1, &count);
    if (r < 0) {
        report_untried(checkup, "pmu-test", -r);
        return;
    }

    const bool right = is_loop_length(count);
    checkup_report(checkup, "pmu-test", right ? FINDING_OK : FINDING_WARNING,
                   right ? NULL : fix_for_hypervisor(),
                   "a loop of %" PRIu64 " instructions counted as %" PRIu64 "%s", LOOP_INSTRUCTIONS, count,
                   right ? "" : ": do not trust this machine's hardware events");
}

/* Both trials must stay on one CPU. */
static void try_pmu(Checkup *checkup, const PmuList *pmus) {
    cpu_set_t allowed;
    cpu_set_t here;
    CPU_ZERO(&here);
    CPU_SET(MAX(sched_getcpu(), 0), &here);
    const bool bound = sched_getaffinity(0, sizeof(allowed), &allowed) == 0 &&
                       sched_setaffinity(0, sizeof(here), &here) == 0;

    check_free_counters(checkup);
    check_counting(checkup, pmus);
    if (bound)
        sched_setaffinity(0, sizeof(allowed), &allowed);
}

void check_pmu(Checkup *checkup) {
    CLEANUP(pmu_list_done) PmuList pmus = {0};
    Error error;

    if (pmu_list_load(&pmus, &error) < 0) {
        checkup_report(checkup, "pmu", FINDING_FAILED, "Mount sysfs at /sys.", "%s", error.message);
    } else if (pmus.n_core == 0) {
        checkup_report(checkup, "pmu", FINDING_WARNING, fix_for_hypervisor(),
                       "none, so no cycles, instructions or cache events; calls, time%s and software events "
                       "are still measured",
                       machine_has("/sys/bus/event_source/devices/msr/events/tsc") ? ", tsc" : "");
    } else {
        report_pmus(checkup, &pmus);
        try_pmu(checkup, &pmus);
    }
}
