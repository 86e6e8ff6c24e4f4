#include "daemon/containers/name.h"

#include <limits.h>
#include <string.h>

#define ALPHANUMERIC "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

bool container_name_take(const char *text, ContainerName *ret) {
    if (!text || strspn(text, ALPHANUMERIC) == 0 || text[strspn(text, ALPHANUMERIC "_.-")] != '\0' ||
        strlen(text) > NAME_MAX)
        return false;
    stpcpy(ret->text, text);
    return true;
}
