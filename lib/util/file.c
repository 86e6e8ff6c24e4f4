#include "lib/util/file.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "lib/util/buffer.h"
#include "lib/util/text.h"

#define CHUNK 4096

int file_read_fd(int fd, size_t max_length, char **ret, size_t *ret_length) {
    CLEANUP(buffer_done) Buffer content = {0};

    for (;;) {
        const size_t wanted = MAX(CHUNK, content.length / 2);
        char *room = buffer_reserve(&content, wanted);
        if (!room)
            return -ENOMEM;

        const ssize_t length = TEMP_FAILURE_RETRY(read(fd, room, wanted));
        if (length < 0)
            return -errno;
        if (length == 0)
            break;
        buffer_advance(&content, (size_t)length);
        if (content.length > max_length)
            return -EFBIG;
    }

    if (ret_length)
        *ret_length = content.length;
    *ret = TAKE_PTR(content.data);
    return 0;
}

int file_read(const char *path, size_t max_length, char **ret, size_t *ret_length) {
    AUTO_CLOSE const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd < 0)
        return -errno;
    return file_read_fd(fd, max_length, ret, ret_length);
}

int file_read_line(const char *path, char **ret) {
    char *text = NULL;
    const int r = file_read(path, FILE_SMALL, &text, NULL);
    if (!text)
        return r < 0 ? r : -EIO;

    text[strcspn(text, "\n")] = '\0';
    text_trim(text);
    *ret = text;
    return 0;
}

size_t file_path_length(const char *text) {
    char path[PATH_MAX];
    struct stat status;

    for (const char *colon = strchr(text, ':'); colon && colon - text < PATH_MAX;
         colon = strchr(colon + 1, ':')) {
        snprintf(path, sizeof(path), "%.*s", (int)(colon - text), text);
        if (stat(path, &status) == 0 && S_ISREG(status.st_mode))
            return (size_t)(colon - text);
    }
    return strcspn(text, ":");
}
