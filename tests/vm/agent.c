/* Runs commands inside the test machine for guest.py, which is at the other end of a virtio port.
 *
 * It makes few calls of its own and none while it waits, so it hardly shows in a system-wide profile.
 * Each request gets one reply. A job is a shell script in a session of its own, with its output in memory. */

#include <err.h>
#include <fcntl.h>
#include <glob.h>
#include <poll.h>
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "lib/util/macros.h"

#define MAX_JOBS 256

typedef enum Verb {
    VERB_PING,      /* also ends a wait early, which then replies -1 */
    VERB_START,     /* `argument` bytes of script follow; replies the PID */
    VERB_SIGNAL,    /* sends signal `argument` to the job's process group */
    VERB_WAIT_STOP, /* replies 1 once the job has stopped, or 0 if it exits */
    VERB_WAIT_EXIT, /* replies the exit status as a shell would give it, and the output */
} Verb;

typedef struct Request {
    uint32_t verb;
    uint32_t job;
    uint32_t argument;
} Request;

typedef struct Reply {
    int32_t value;
    uint32_t output_sizes[2];
} Reply;

typedef struct Job {
    pid_t pid;
    int outputs[2];
} Job;

typedef struct Agent {
    int port;
    int child_signals;
    Job jobs[MAX_JOBS];
} Agent;

static void receive(int fd, void *data, size_t size) {
    for (size_t done = 0; done < size;) {
        const ssize_t n = read(fd, (char *)data + done, size - done);
        if (n <= 0)
            err(1, "read");
        done += n;
    }
}

static void transmit(int fd, const void *data, size_t size) {
    for (size_t done = 0; done < size;) {
        const ssize_t n = write(fd, (const char *)data + done, size - done);
        if (n < 0)
            err(1, "write");
        done += n;
    }
}

static void agent_reply(const Agent *agent, int value) {
    transmit(agent->port, &(Reply){.value = value}, sizeof(Reply));
}

static void agent_start(const Agent *agent, Job *job, size_t script_size) {
    AUTO_FREE char *script = calloc(script_size + 1, 1);
    if (!script)
        err(1, "calloc");
    receive(agent->port, script, script_size);

    for (int i = 0; i < 2; i++) {
        job->outputs[i] = memfd_create("output", MFD_CLOEXEC);
        if (job->outputs[i] < 0 || fcntl(job->outputs[i], F_SETFL, O_APPEND) < 0)
            err(1, "memfd_create");
    }

    job->pid = fork();
    if (job->pid < 0)
        err(1, "fork");
    if (job->pid == 0) {
        sigset_t none;
        sigemptyset(&none);
        sigprocmask(SIG_SETMASK, &none, NULL);
        setsid();
        dup2(job->outputs[0], STDOUT_FILENO);
        dup2(job->outputs[1], STDERR_FILENO);
        execl("/bin/bash", "bash", "-o", "pipefail", "-c", script, NULL);
        err(127, "bash");
    }
    agent_reply(agent, job->pid);
}

/* Returns -1 if the host interrupts with a ping. Other requests are never sent during a wait. */
static int agent_wait(const Agent *agent, const Job *job, int flags, siginfo_t *ret) {
    for (;;) {
        *ret = (siginfo_t){0};
        if (waitid(P_PID, job->pid, ret, flags | WNOHANG) < 0)
            err(1, "waitid");
        if (ret->si_pid != 0)
            return 0;

        struct pollfd fds[] = {{.fd = agent->port, .events = POLLIN},
                               {.fd = agent->child_signals, .events = POLLIN}};
        if (poll(fds, ARRAY_SIZE(fds), -1) < 0)
            err(1, "poll");
        if (fds[0].revents)
            return -1;
        receive(agent->child_signals, &(struct signalfd_siginfo){0}, sizeof(struct signalfd_siginfo));
    }
}

static void agent_wait_stop(const Agent *agent, const Job *job) {
    siginfo_t state;
    const int r = agent_wait(agent, job, WSTOPPED | WEXITED | WNOWAIT, &state);
    agent_reply(agent, r < 0 ? r : state.si_code == CLD_STOPPED);
}

static void agent_wait_exit(const Agent *agent, const Job *job) {
    siginfo_t state;
    if (agent_wait(agent, job, WEXITED, &state) < 0) {
        agent_reply(agent, -1);
        return;
    }

    Reply reply = {.value = state.si_status + (state.si_code == CLD_EXITED ? 0 : 128)};
    for (int i = 0; i < 2; i++)
        reply.output_sizes[i] = lseek(job->outputs[i], 0, SEEK_END);
    transmit(agent->port, &reply, sizeof(reply));

    for (int i = 0; i < 2; i++) {
        const size_t size = reply.output_sizes[i];
        if (size > 0) {
            char *output = mmap(NULL, size, PROT_READ, MAP_SHARED, job->outputs[i], 0);
            if (output == MAP_FAILED)
                err(1, "mmap");
            transmit(agent->port, output, size);
            munmap(output, size);
        }
        close(job->outputs[i]);
    }
}

/* The port appears a moment after its driver has loaded. */
static int open_port(void) {
    glob_t ports;
    while (glob("/dev/vport*", 0, NULL, &ports) != 0)
        usleep(1000);

    const int fd = open(ports.gl_pathv[0], O_RDWR | O_CLOEXEC);
    if (fd < 0)
        err(1, "%s", ports.gl_pathv[0]);
    globfree(&ports);
    return fd;
}

int main(void) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    sigprocmask(SIG_BLOCK, &signals, NULL);

    Agent agent = {.port = open_port(), .child_signals = signalfd(-1, &signals, SFD_CLOEXEC)};
    agent_reply(&agent, 0);

    for (;;) {
        Request request;
        receive(agent.port, &request, sizeof(request));
        Job *job = &agent.jobs[request.job % MAX_JOBS];

        switch ((Verb)request.verb) {
        case VERB_PING:
            agent_reply(&agent, 0);
            break;
        case VERB_START:
            agent_start(&agent, job, request.argument);
            break;
        case VERB_SIGNAL:
            agent_reply(&agent, kill(-job->pid, (int)request.argument) == 0);
            break;
        case VERB_WAIT_STOP:
            agent_wait_stop(&agent, job);
            break;
        case VERB_WAIT_EXIT:
            agent_wait_exit(&agent, job);
            break;
        }
    }
}
