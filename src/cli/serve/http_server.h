/* Serves one page, /metrics, from the caller's thread. No client can hold up another. */
#pragma once

#include "base/error.h"
#include "cli/serve/socket_address.h"
#include "output/format/writer.h"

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

/* Serves what is ready, waiting for that at most this long. */
void http_server_serve(struct http_server *server, int wait_ms);
