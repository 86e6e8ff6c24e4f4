#include "client/link/inspect.h"

#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>

#include "client/link/private-daemon.h"
#include "lib/util/file.h"

#define ANSWER_MAX (64 * FILE_SMALL)

/* Returns the descriptor of its standard output, or a negative errno. */
static int spawn_reading(const char *program, const char *const *words, pid_t *ret_pid) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return -errno;
    AUTO_CLOSE int reading = ends[0];
    AUTO_CLOSE const int writing = ends[1];

    posix_spawn_file_actions_t actions;
    int errnum = posix_spawn_file_actions_init(&actions);
    if (errnum != 0)
        return -errnum;
    errnum = posix_spawn_file_actions_adddup2(&actions, writing, STDOUT_FILENO);
    if (errnum == 0)
        errnum = posix_spawn(ret_pid, program, &actions, NULL, (char *const *)words, environ);
    posix_spawn_file_actions_destroy(&actions);
    return errnum != 0 ? -errnum : TAKE_FD(reading);
}

int inspect(const char *topic, const char *word, json_object **ret, Error *error) {
    AUTO_FREE char *program = NULL;
    int r = daemon_program_find(&program, error);
    if (r < 0)
        return r;

    pid_t pid = 0;
    const int fd = spawn_reading(program, (const char *[]){"pmusysd", "--inspect", topic, word, NULL}, &pid);
    if (fd < 0)
        return error_set(error, -fd, "no-daemon", "cannot run %s: %s", program, strerror(-fd));

    AUTO_FREE char *text = NULL;
    size_t length = 0;
    int status = 0;
    r = file_read_fd(fd, ANSWER_MAX, &text, &length);
    close(fd);
    waitpid(pid, &status, 0);

    CLEANUP(json_object_putp) json_object *answer = NULL;
    if (WIFSIGNALED(status))
        return error_set(error, EIO, "no-daemon", "%s was killed: %s", program, strsignal(WTERMSIG(status)));
    if (r < 0 || json_parse_object(text, length, program, &answer, NULL) < 0)
        return error_set(error, EIO, "no-daemon", "%s gave no answer. Is it of the same version as pmusys?",
                         program);

    const json_object *failure = json_member(answer, "error");
    if (json_text(failure, "code") && json_text(failure, "message"))
        return error_set(error, EIO, json_text(failure, "code"), "%s", json_text(failure, "message"));
    *ret = TAKE_PTR(answer);
    return 0;
}

int inspect_print_json(json_object *object, Output *output, Error *error) {
    const char *text =
        json_object_to_json_string_ext(object, JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE);
    if (!text)
        return error_no_memory(error);
    fprintf(output->file, "%s\n", text);
    return 0;
}
