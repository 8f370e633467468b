/* Stands in for http_server.c in a build without the `http` feature. */
#include <errno.h>

#include "cli/serve/http_server.h"

int http_server_open(const union socket_address *address UNUSED,
                     const struct http_page *page UNUSED, struct http_server **server UNUSED,
                     struct error *error)
{
    return error_set(error, -ENOTSUP,
                     "this iotrail was built without its HTTP server; use `metrics --print`, or "
                     "build it with -Dhttp=enabled");
}

void http_server_close(struct http_server *server UNUSED)
{
}

const char *http_server_url(const struct http_server *server UNUSED)
{
    return "";
}

void http_server_serve(struct http_server *server UNUSED, int wait_ms UNUSED)
{
}
