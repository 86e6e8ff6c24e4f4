#pragma once

#define DEFAULT_SOCKET_PATH "/run/pmusys/pmusysd.sock"
/* The environment variable that names another socket. */
#define SOCKET_PATH_VARIABLE "PMUSYS_SOCKET"
#define DEFAULT_CONFIG_PATH "/etc/pmusys/pmusysd.conf"
