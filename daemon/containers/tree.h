#pragma once

/* Reads files that belong to others, without ever waiting for them. */

#include <dirent.h>
#include <sys/types.h>

#include "lib/util/json-reader.h"

DEFINE_CLEANUP(DIR, closedir)

/* A folder out of which no path or link leads. */
typedef struct Tree {
    int fd;       /* -1 is an empty tree */
    bool is_home; /* a user arranges it, so no link is followed */
} Tree;

Tree tree_open(const char *path);
/* Empty unless the host's /etc/passwd has the user, and the folder is on a local file system: a name service
 * or a file server can hang. */
Tree tree_open_home(const Tree *host, uid_t user);
void tree_done(Tree *tree);

/* Each gives NULL for what is missing. A file must also be regular, and at most `max_length` long. */
DIR *tree_list(const Tree *tree, const char *path);
char *tree_read(const Tree *tree, const char *path, size_t max_length);
json_object *tree_read_json(const Tree *tree, const char *path, size_t max_length);
