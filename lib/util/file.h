#pragma once

#include <stddef.h>
#include <stdint.h>

/* These return 0 or a negative errno, and work on /proc and /sys, whose files have no size. */

#define FILE_SMALL ((size_t)1024 * 1024)

/* The whole content with a NUL added. -EFBIG beyond `max_length`. `ret_length` may be NULL. */
int file_read(const char *path, size_t max_length, char **ret, size_t *ret_length);
/* The same for what is left to read from a descriptor. */
int file_read_fd(int fd, size_t max_length, char **ret, size_t *ret_length);
/* The first line, without white space at its end. */
int file_read_line(const char *path, char **ret);

/* Of "PATH:REST", where both may hold colons: up to the first colon before which there is a regular file, or
 * else up to the first. */
size_t file_path_length(const char *text);
