#include "daemon/bpf/tasks.h"

#include <sys/stat.h>

#include "daemon/bpf/skeleton.h"
#include "lib/util/buffer.h"

/* The same on every kernel. */
#define INITIAL_PID_NAMESPACE 0xeffffffcU

uint32_t pid_namespace_own(void) {
    struct stat info;
    return stat("/proc/self/ns/pid", &info) < 0 || info.st_ino == INITIAL_PID_NAMESPACE
               ? 0
               : (uint32_t)info.st_ino;
}

uint32_t pid_namespace_from_inode(uint32_t inode) {
    return inode == 0 ? pid_namespace_own() : inode == INITIAL_PID_NAMESPACE ? 0 : inode;
}

/* Gives what the iterator wrote. */
static int iterate(const struct bpf_link *link, char **ret, size_t *ret_length, Error *error) {
    CLEANUP(buffer_done) Buffer output = {0};
    const size_t piece = 65536;

    AUTO_CLOSE const int fd = bpf_iter_create(bpf_link__fd(link));
    if (fd < 0)
        return probe_error(error, errno, "walk the tasks");
    for (;;) {
        char *room = buffer_reserve(&output, piece);
        if (!room)
            return error_no_memory(error);
        const ssize_t n = read(fd, room, piece);
        if (n == 0)
            break;
        /* EAGAIN says that a million tasks have gone by with nothing written. */
        if (n < 0 && errno != EAGAIN && errno != EINTR)
            return probe_error(error, errno, "walk the tasks");
        buffer_advance(&output, (size_t)MAX(n, 0));
    }
    *ret_length = output.length;
    *ret = TAKE_PTR(output.data);
    return 0;
}

int tasks_seed(Probe *probe, unsigned profile, Error *error) {
    AUTO_FREE char *nothing = NULL;
    size_t length;

    probe->bpf->bss->request.profile = profile;
    return iterate(probe->bpf->links.pmusys_seed, &nothing, &length, error);
}

static int compare_entries(const void *a, const void *b) {
    return ORDER(((const TaskEntry *)a)->own_tid, ((const TaskEntry *)b)->own_tid);
}

int task_list_read(Probe *probe, uint32_t own_namespace, uint32_t other_namespace, TaskList *ret,
                   Error *error) {
    char *bytes = NULL;
    size_t length = 0;

    probe->bpf->bss->request.own_namespace = own_namespace;
    probe->bpf->bss->request.other_namespace = other_namespace;
    const int r = iterate(probe->bpf->links.pmusys_list, &bytes, &length, error);
    if (r < 0)
        return r;
    *ret = (TaskList){.items = (TaskEntry *)bytes, .count = length / sizeof(TaskEntry)};
    if (ret->count > 0)
        qsort(ret->items, ret->count, sizeof(TaskEntry), compare_entries);
    return 0;
}

const TaskEntry *task_list_find(const TaskList *list, uint32_t own_tid) {
    const TaskEntry wanted = {.own_tid = own_tid};
    if (own_tid == 0 || list->count == 0)
        return NULL;
    return bsearch(&wanted, list->items, list->count, sizeof(TaskEntry), compare_entries);
}

void task_list_done(TaskList *list) {
    free(list->items);
    *list = (TaskList){0};
}
