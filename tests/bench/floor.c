/* floor tp_btf|tracepoint [COMMAND...]: attaches two empty programs that way, until it is killed or the
 * command has ended. */

#include <err.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/bench/floor.skel.h"

int main(int argc, char **argv) {
    if (argc < 2)
        errx(1, "usage: floor tp_btf|tracepoint [COMMAND...]");
    const bool classic = strcmp(argv[1], "tracepoint") == 0;
    struct floor_bpf *floor = floor_bpf__open_and_load();
    if (!floor || !bpf_program__attach(classic ? floor->progs.floor_enter_tp : floor->progs.floor_enter) ||
        !bpf_program__attach(classic ? floor->progs.floor_exit_tp : floor->progs.floor_exit))
        err(1, "cannot attach the programs");

    if (argc == 2) {
        puts("attached");
        fflush(stdout);
        pause();
    } else if (fork() == 0) {
        execvp(argv[2], argv + 2);
        err(127, "%s", argv[2]);
    }
    int status = 0;
    wait(&status);
    return WEXITSTATUS(status);
}
