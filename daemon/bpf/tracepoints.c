#include "daemon/bpf/tracepoints.h"

#include <fcntl.h>
#include <linux/mount.h>
#include <sched.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "daemon/bpf/skeleton.h"
#include "lib/util/file.h"

#define TRACEFS "/sys/kernel/tracing"

/* The service may not mount, and a container has no tracefs mounted. A mount that is attached nowhere is seen
 * by nobody else. */
static int open_tracefs(void) {
    if (faccessat(AT_FDCWD, TRACEFS "/events", F_OK, AT_EACCESS) == 0)
        return open(TRACEFS, O_PATH | O_CLOEXEC);
    AUTO_CLOSE const int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);
    if (context < 0 || syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) < 0)
        return -1;
    return (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, 0);
}

static int attach_classic(HotProgram *hot, const char *id_path, Error *error) {
    AUTO_CLOSE const int tracefs = open_tracefs();
    AUTO_CLOSE const int file = tracefs < 0 ? -1 : openat(tracefs, id_path, O_RDONLY | O_CLOEXEC);
    AUTO_FREE char *id = NULL;
    size_t length;

    const int r = file < 0 ? -errno : file_read_fd(file, 32, &id, &length);
    if (r < 0 || !id)
        return error_set(error, -r, "probe-failed",
                         "cannot read %s in tracefs: %s. This kernel's syscalls can be counted exactly only "
                         "through that tracepoint. Run 'mount -t tracefs none " TRACEFS "'.",
                         id_path, strerror(-r));

    const struct perf_event_attr attr = {.type = PERF_TYPE_TRACEPOINT,
                                         .size = sizeof(attr),
                                         .config = strtoull(id, NULL, 10),
                                         .disabled = true};
    AUTO_CLOSE int event =
        (int)syscall(SYS_perf_event_open, &attr, -1, sched_getcpu(), -1, PERF_FLAG_FD_CLOEXEC);
    hot->link = event < 0 ? NULL : bpf_program__attach_perf_event(hot->program, event);
    if (!hot->link)
        return probe_error(error, errno == EACCES ? EPERM : errno, "attach the probe");
    hot->event = TAKE_FD(event);
    /* The program runs on every CPU all the same. Left on, the event would add to each call on its own CPU.
     */
    ioctl(hot->event, PERF_EVENT_IOC_DISABLE, 0);
    return 0;
}

static int attach(const struct bpf_program *program, struct bpf_link **ret, Error *error) {
    *ret = bpf_program__attach(program);
    return *ret ? 0 : probe_error(error, errno, "attach the probe");
}

int tracepoints_attach_rare(Probe *probe, Error *error) {
    struct probe_bpf *bpf = probe->bpf;
    /* Whatever a program relies on comes before it. */
    const struct {
        const struct bpf_program *program;
        struct bpf_link **link;
    } order[] = {
        {bpf->progs.pmusys_free, &bpf->links.pmusys_free},
        {bpf->progs.pmusys_seed, &bpf->links.pmusys_seed},
        {bpf->progs.pmusys_list, &bpf->links.pmusys_list},
        {bpf->progs.pmusys_cg_move, &bpf->links.pmusys_cg_move},
        {bpf->progs.pmusys_cg_gone, &bpf->links.pmusys_cg_gone},
        {bpf->progs.pmusys_cg_new, &bpf->links.pmusys_cg_new},
        {bpf->progs.pmusys_fork, &bpf->links.pmusys_fork},
    };
    int r = 0;

    for (size_t i = 0; r == 0 && i < ARRAY_SIZE(order); i++)
        r = attach(order[i].program, order[i].link, error);
    return r;
}

int tracepoints_attach(Probe *probe, Error *error) {
    static const char *const ids[] = {
        [HOT_ENTER] = "events/raw_syscalls/sys_enter/id", [HOT_EXIT] = "events/raw_syscalls/sys_exit/id"};
    int r = 0;

    for (int hot = HOT_SWITCH; r == 0 && hot >= 0; hot--)
        r = hot != HOT_SWITCH && tracepoints_are_classic(probe)
                ? attach_classic(&probe->hot[hot], ids[hot], error)
                : attach(probe->hot[hot].program, &probe->hot[hot].link, error);
    if (r < 0)
        tracepoints_detach(probe);
    return r;
}

void tracepoints_detach(Probe *probe) {
    for (HotProgram *hot = probe->hot; hot < probe->hot + HOT_COUNT; hot++) {
        bpf_link__destroy(TAKE_PTR(hot->link));
        hot->event = -1;
    }
    for (unsigned cpu = 0; cpu < probe->cpu_limit; cpu++)
        probe_cpu(probe, cpu)->last_call = 0;
    skeleton_publish(probe);
}

bool tracepoints_are_attached(const Probe *probe) {
    return probe->hot[HOT_ENTER].link != NULL;
}

bool tracepoints_are_classic(const Probe *probe) {
    return probe->features.preempts_syscall_programs;
}

const char *tracepoints_attachment(const Probe *probe) {
    return !tracepoints_are_attached(probe) ? "none"
           : tracepoints_are_classic(probe) ? "tracepoint"
                                            : "tp_btf";
}

unsigned tracepoints_other_users(const Probe *probe) {
    int most = 1;

    for (const HotProgram *hot = probe->hot; hot < probe->hot + HOT_COUNT && hot->link; hot++) {
        const uint64_t arguments[] = {(uint64_t)(hot->event >= 0 ? hot->event : bpf_link__fd(hot->link)),
                                      hot->event >= 0};
        const int users = skeleton_run(probe->bpf->progs.pmusys_tracers, arguments, ARRAY_SIZE(arguments));
        most = MAX(most, users - (hot == &probe->hot[HOT_SWITCH] && probe->bpf->links.pmusys_sleep));
    }
    return (unsigned)most - 1;
}
