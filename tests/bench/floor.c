/* floor [COMMAND...]: attaches two empty programs, until it is killed or the command has ended. */

#include <err.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/bench/floor.skel.h"

int main(int argc, char **argv) {
    struct floor_bpf *floor = floor_bpf__open_and_load();
    if (!floor || floor_bpf__attach(floor) < 0)
        err(1, "cannot attach the programs");

    if (argc == 1) {
        puts("attached");
        fflush(stdout);
        pause();
    } else if (fork() == 0) {
        execvp(argv[1], argv + 1);
        err(127, "%s", argv[1]);
    }
    int status = 0;
    wait(&status);
    floor_bpf__destroy(floor);
    return WEXITSTATUS(status);
}
