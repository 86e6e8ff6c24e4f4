/* Unlike work under one syscall's name, between two holds. With the Kth kind of descriptor (file, pipe,
 * unix, tcp, udp) it makes 10 * K writes of 100 * K bytes. Then come 7 F_GETFD, 5 F_GETFL and 3 FUTEX_WAKE.
 */

#include <err.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "lib/util/macros.h"
#include "tests/workloads/hold.h"

static int connected_to_self(int type) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t length = sizeof(address);
    const int server = socket(AF_INET, type, 0);
    const int client = socket(AF_INET, type, 0);

    if (bind(server, (struct sockaddr *)&address, length) < 0 ||
        (type == SOCK_STREAM && listen(server, 1) < 0) ||
        getsockname(server, (struct sockaddr *)&address, &length) < 0 ||
        connect(client, (struct sockaddr *)&address, length) < 0)
        err(1, "cannot connect over loopback");
    return client;
}

int main(void) {
    static const char data[500];
    static int word;
    int pipe_ends[2];
    int unix_ends[2];

    FILE *file = tmpfile();
    if (!file || pipe(pipe_ends) < 0 || socketpair(AF_UNIX, SOCK_STREAM, 0, unix_ends) < 0)
        err(1, "cannot make the descriptors");
    const int fds[] = {fileno(file), pipe_ends[1], unix_ends[0], connected_to_self(SOCK_STREAM),
                       connected_to_self(SOCK_DGRAM)};

    hold();
    for (size_t k = 1; k <= ARRAY_SIZE(fds); k++)
        for (size_t i = 0; i < 10 * k; i++)
            if (write(fds[k - 1], data, 100 * k) != (ssize_t)(100 * k))
                err(1, "write");
    for (int i = 0; i < 7 + 5; i++)
        fcntl(fds[0], i < 7 ? F_GETFD : F_GETFL);
    for (int i = 0; i < 3; i++)
        syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1);
    hold();
    fclose(file);
    return 0;
}
