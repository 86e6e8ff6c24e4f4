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

int tracepoints_attach(Probe *probe, Error *error) {
    struct probe_bpf *bpf = probe->bpf;
    HotProgram *hot = probe->hot;
    /* Whatever a program relies on comes before it. */
    const struct {
        const struct bpf_program *program;
        struct bpf_link **link;
    } order[] = {
        {bpf->progs.pmusys_seed, &bpf->links.pmusys_seed},
        {bpf->progs.pmusys_list, &bpf->links.pmusys_list},
        {bpf->progs.pmusys_cg_move, &bpf->links.pmusys_cg_move},
        {bpf->progs.pmusys_cg_gone, &bpf->links.pmusys_cg_gone},
        {bpf->progs.pmusys_cg_new, &bpf->links.pmusys_cg_new},
        {hot[HOT_SWITCH].program, &hot[HOT_SWITCH].link},
        {bpf->progs.pmusys_fork, &bpf->links.pmusys_fork},
        {hot[HOT_EXIT].program, &hot[HOT_EXIT].link},
        {hot[HOT_ENTER].program, &hot[HOT_ENTER].link},
    };
    const bool is_classic = probe->features.preempts_syscall_programs;

    for (size_t i = 0; i < ARRAY_SIZE(order) - (is_classic ? 2 : 0); i++) {
        *order[i].link = bpf_program__attach(order[i].program);
        if (!*order[i].link)
            return probe_error(error, errno, "attach the probe");
    }
    if (!is_classic)
        return 0;
    const int r = attach_classic(&hot[HOT_EXIT], "events/raw_syscalls/sys_exit/id", error);
    return r < 0 ? r : attach_classic(&hot[HOT_ENTER], "events/raw_syscalls/sys_enter/id", error);
}

bool tracepoints_are_classic(const Probe *probe) {
    return probe->features.preempts_syscall_programs;
}

const char *tracepoints_attachment(const Probe *probe) {
    return tracepoints_are_classic(probe) ? "tracepoint" : "tp_btf";
}

unsigned tracepoints_other_users(const Probe *probe) {
    int most = 1;

    for (const HotProgram *hot = probe->hot; hot < probe->hot + HOT_COUNT; hot++) {
        const uint64_t arguments[] = {(uint64_t)(hot->event >= 0 ? hot->event : bpf_link__fd(hot->link)),
                                      hot->event >= 0};
        const int users = skeleton_run(probe->bpf->progs.pmusys_tracers, arguments, ARRAY_SIZE(arguments));
        most = MAX(most, users - (hot == &probe->hot[HOT_SWITCH] && probe->bpf->links.pmusys_sleep));
    }
    return (unsigned)most - 1;
}
