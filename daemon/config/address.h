#pragma once

#include <netinet/in.h>
#include <stdbool.h>

#include "lib/util/error.h"

#define ADDRESS_TEXT_SIZE (INET6_ADDRSTRLEN + sizeof("[]:65535"))

/* An IP address and a port. Zero is none. */
typedef struct Address {
    union {
        struct sockaddr_in6 v6;
        struct sockaddr_in v4;
        struct sockaddr any;
    } as;
    socklen_t length;
} Address;

/* "127.0.0.1:9464", "[::1]:9464" or "localhost:9464". No name is looked up. */
int address_parse(const char *text, Address *ret, Error *error);
bool address_equal(const Address *a, const Address *b);
/* Returns `text`. */
const char *address_format(const Address *address, char text[static ADDRESS_TEXT_SIZE]);
