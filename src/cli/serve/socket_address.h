#pragma once

#include <netinet/in.h>

#include "base/error.h"

union socket_address {
    struct sockaddr any;
    struct sockaddr_in ipv4;
    struct sockaddr_in6 ipv6;
};

/* "PORT", ":PORT" and "localhost:PORT" are on loopback; or "ADDRESS:PORT", "[ADDRESS]:PORT". */
int socket_address_parse(const char *text, union socket_address *address, struct error *error);
