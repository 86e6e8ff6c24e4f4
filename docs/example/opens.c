/* opens N: opens a file 50,000 times, while N inotify instances watch it. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <unistd.h>

int main(int argc, char **argv) {
    for (long left = argc > 1 ? strtol(argv[1], NULL, 10) : 0; left > 0; left--)
        if (inotify_add_watch(inotify_init(), "opens.c", IN_OPEN) < 0)
            return 1;
    for (int i = 0; i < 50000; i++)
        if (close(open("opens.c", O_RDONLY)) < 0)
            return 1;
    return 0;
}
