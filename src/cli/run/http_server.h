/* Serves one page, /metrics, from the caller's thread. No client can hold up another. */
#pragma once

#include <netinet/in.h>

#include "base/error.h"
#include "output/format/writer.h"

union socket_address {
    struct sockaddr any;
    struct sockaddr_in ipv4;
    struct sockaddr_in6 ipv6;
};

/* "PORT", ":PORT" and "localhost:PORT" are on loopback; or "ADDRESS:PORT", "[ADDRESS]:PORT". */
int socket_address_parse(const char *text, union socket_address *address, struct error *error);

struct http_page {
    const char *content_type;
    int (*write)(void *context, struct writer *out, struct error *error);
    void *context;
};

struct http_server;

int http_server_open(const union socket_address *address, const struct http_page *page,
                     struct http_server **server, struct error *error);
void http_server_close(struct http_server *server);

/* The page's address, with the port that the kernel picked if it was 0. */
const char *http_server_url(const struct http_server *server);

/* Serves what is ready, waiting for that at most this long, and less on a signal. */
void http_server_serve(struct http_server *server, int wait_ms);
