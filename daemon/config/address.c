#include "daemon/config/address.h"

#include <arpa/inet.h>
#include <string.h>

#include "lib/util/parse.h"

static bool read_address(const char *text, Address *ret) {
    const char *colon = strrchr(text, ':');
    char host[ADDRESS_TEXT_SIZE];
    uint64_t port;

    if (!colon || strlen(text) >= sizeof(host) || parse_uint(colon + 1, 0, UINT16_MAX, &port, NULL) < 0)
        return false;

    const bool bracketed = text[0] == '[' && colon[-1] == ']';
    snprintf(host, sizeof(host), "%.*s", (int)(colon - text) - 2 * bracketed, text + bracketed);
    if (bracketed) {
        ret->as.v6.sin6_family = AF_INET6;
        ret->as.v6.sin6_port = htons((uint16_t)port);
        ret->length = sizeof(ret->as.v6);
        return inet_pton(AF_INET6, host, &ret->as.v6.sin6_addr) == 1;
    }
    ret->as.v4.sin_family = AF_INET;
    ret->as.v4.sin_port = htons((uint16_t)port);
    ret->length = sizeof(ret->as.v4);
    return inet_pton(AF_INET, strcasecmp(host, "localhost") == 0 ? "127.0.0.1" : host,
                     &ret->as.v4.sin_addr) == 1;
}

int address_parse(const char *text, Address *ret, Error *error) {
    Address address = {0};

    /* A port alone is refused: programs differ on whether that opens it to the network. */
    if (!read_address(text, &address))
        return error_set(error, EINVAL, "bad-value",
                         "'%.100s' is not ADDRESS:PORT; write it like 127.0.0.1:9464 or [::1]:9464, or "
                         "0.0.0.0:9464 for every interface",
                         text);
    *ret = address;
    return 0;
}

bool address_equal(const Address *a, const Address *b) {
    return a->length == b->length && memcmp(&a->as, &b->as, a->length) == 0;
}

const char *address_format(const Address *address, char text[static ADDRESS_TEXT_SIZE]) {
    char host[INET6_ADDRSTRLEN] = "";

    if (address->as.any.sa_family == AF_INET6) {
        inet_ntop(AF_INET6, &address->as.v6.sin6_addr, host, sizeof(host));
        snprintf(text, ADDRESS_TEXT_SIZE, "[%s]:%u", host, ntohs(address->as.v6.sin6_port));
    } else {
        inet_ntop(AF_INET, &address->as.v4.sin_addr, host, sizeof(host));
        snprintf(text, ADDRESS_TEXT_SIZE, "%s:%u", host, ntohs(address->as.v4.sin_port));
    }
    return text;
}
