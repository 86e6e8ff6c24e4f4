#pragma once

/* The file that a shell would run for `name`. Returns -ENOENT when there is none, and -EACCES or -EISDIR
 * when there is only one that cannot be run. */
int program_find(const char *name, char **ret);
