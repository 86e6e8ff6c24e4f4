#pragma once

#include <stdbool.h>

/* Room for Kubernetes' longest: 63 + 253 + 63. */
#define CONTAINER_NAME_SIZE 384

typedef struct ContainerName {
    char text[CONTAINER_NAME_SIZE];
} ContainerName;

/* Takes a name if Docker and Podman would allow it. `text` may be NULL. */
bool container_name_take(const char *text, ContainerName *ret);
