#include "cli/serve/socket_address.h"

#include <arpa/inet.h>
#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int socket_address_parse(const char *text, union socket_address *address, struct error *error)
{
    const char *colon = strrchr(text, ':');
    const char *digits = colon ? colon + 1 : text;
    int length = colon ? (int)(colon - text) : 0;
    bool bracketed = length > 2 && text[0] == '[' && text[length - 1] == ']';
    unsigned long port = strtoul(digits, NULL, 10);
    char host[INET6_ADDRSTRLEN + 1];

    snprintf(host, sizeof(host), "%.*s", length - 2 * bracketed, text + bracketed);
    if (!*host || strcmp(host, "localhost") == 0)
        snprintf(host, sizeof(host), "127.0.0.1");
    *address = (union socket_address){.ipv6 = {bracketed ? AF_INET6 : AF_INET, htons(port)}};
    if (*digits && !digits[strspn(digits, "0123456789")] && port <= UINT16_MAX &&
        inet_pton(address->any.sa_family, host,
                  bracketed ? (void *)&address->ipv6.sin6_addr : &address->ipv4.sin_addr) == 1)
        return 0;
    return error_set(error, -EINVAL,
                     "'%s' is not a port or a numeric address with one; give such as 9747, "
                     "10.0.0.5:9747 or [::]:9747",
                     text);
}
