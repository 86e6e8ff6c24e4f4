/* paths CASE FOLDER: makes a call whose path is hard to read, and prints that path. FOLDER is for its files.
 *
 * openat, execve, execveat  the path is on a page that the process has never touched
 * long-execve               likewise, and it is some 3,000 bytes long
 * across                    openat, with a path that starts on a page that is mapped and ends on one that is
 * not readlinkat                the call writes its result over its path */

#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Returns the text in a fresh mapping of a file, of which `touched` bytes are on a page that has been read.
 */
static const char *untouched(const char *text, size_t touched) {
    const size_t page = (size_t)getpagesize();
    const int fd = open("text", O_RDWR | O_CREAT | O_TRUNC, 0600);
    if (fd < 0 || pwrite(fd, text, strlen(text) + 1, (off_t)(page - touched)) < 0)
        err(1, "text");

    char *pages = mmap(NULL, 2 * page, PROT_READ, MAP_PRIVATE, fd, 0);
    if (pages == MAP_FAILED)
        err(1, "mmap");
    (void)*(volatile const char *)pages;
    madvise(pages + page, page, MADV_DONTNEED); /* the fault has mapped its neighbours too */
    puts(text);
    fflush(stdout);
    return pages + page - touched;
}

int main(int argc, char **argv) {
    char *const arguments[] = {"true", NULL};
    char text[PATH_MAX] = "";

    if (argc != 3 || chdir(argv[2]) < 0)
        errx(2, "usage: paths CASE FOLDER");
    if (strcmp(argv[1], "openat") == 0 || strcmp(argv[1], "across") == 0)
        return syscall(SYS_openat, AT_FDCWD, untouched("/dev/zero", *argv[1] == 'a' ? 4 : 0), O_RDONLY) < 0;
    if (strcmp(argv[1], "readlinkat") == 0) {
        puts(strcpy(text, "/proc/self/cwd"));
        return syscall(SYS_readlinkat, AT_FDCWD, text, text, sizeof(text)) < 0;
    }
    if (strcmp(argv[1], "execveat") == 0) {
        const int folder = dup2(open("/bin", O_PATH), 123);
        syscall(SYS_execveat, folder, untouched("./true", 0), arguments, environ, 0);
    } else {
        const size_t slashes = strcmp(argv[1], "long-execve") == 0 ? 3000 : 0;
        memset(text, '/', slashes);
        stpcpy(text + slashes, "/bin/true");
        execve(untouched(text, 0), arguments, environ);
    }
    err(1, "%s", argv[1]);
}
