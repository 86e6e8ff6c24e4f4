#include "daemon/reload.h"

#include <signal.h>
#include <string.h>

#define WANTS_ANSWER 0x706d75
/* It is ignored by default, so a late one harms nobody. */
#define ANSWER_SIGNAL SIGURG
#define PATIENCE_SECONDS 60

int reload_request(pid_t daemon, Error *error) {
    sigset_t answers;
    siginfo_t answer;

    sigemptyset(&answers);
    sigaddset(&answers, ANSWER_SIGNAL);
    sigprocmask(SIG_BLOCK, &answers, NULL);
    if (sigqueue(daemon, SIGHUP, (union sigval){.sival_int = WANTS_ANSWER}) < 0)
        return error_set(error, errno, errno == EPERM ? "not-permitted" : "no-such-process",
                         "cannot signal process %d: %s", daemon, strerror(errno));

    for (unsigned second = 0; second < PATIENCE_SECONDS && kill(daemon, 0) == 0; second++)
        if (sigtimedwait(&answers, &answer, &(struct timespec){.tv_sec = 1}) > 0 && answer.si_pid == daemon)
            return answer.si_value.sival_int
                       ? 0
                       : error_set(error, EINVAL, "bad-config",
                                   "the reload failed, and the old configuration keeps running. The daemon's "
                                   "log and 'pmusys status' say why");
    return error_set(error, ETIMEDOUT, "no-daemon", "process %d did not say how the reload went", daemon);
}

void reload_answer(const struct signalfd_siginfo *request, bool has_succeeded) {
    if (request->ssi_code == SI_QUEUE && request->ssi_int == WANTS_ANSWER && request->ssi_pid > 0)
        sigqueue((pid_t)request->ssi_pid, ANSWER_SIGNAL, (union sigval){.sival_int = has_succeeded});
}
