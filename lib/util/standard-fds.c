#include "lib/util/standard-fds.h"

#include <fcntl.h>
#include <string.h>

int standard_fds_reserve(Error *error) {
    /* Not /dev/null, which /dev/stdout would then open for writing, and which a chroot may lack. */
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/", O_PATH | O_CLOEXEC) < 0)
            return error_set(error, errno, "no-resources", "cannot reserve the closed descriptor %d: %s", fd,
                             strerror(errno));
    return 0;
}
