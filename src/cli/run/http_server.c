#include "cli/run/http_server.h"

#include <arpa/inet.h>
#include <errno.h>
#include <microhttpd.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/list.h"
#include "base/units.h"

#define PAGE_PATH "/metrics"

/* A client that sends a byte now and then is never idle, so these bound its whole stay. */
#define MAX_STAY_NS (30 * NS_PER_S)
enum {
    MAX_CLIENTS = 32
};

struct client {
    struct list_node node;
    int socket;
    uint64_t arrived_ns;
    bool dismissed;
};

struct http_server {
    struct MHD_Daemon *daemon;
    struct http_page page;
    struct list clients; /* oldest first */
    char url[INET6_ADDRSTRLEN + 32];
    struct writer writer;
};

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

static void write_url(struct http_server *server, const union socket_address *address)
{
    bool is_ipv6 = address->any.sa_family == AF_INET6;
    char host[INET6_ADDRSTRLEN];

    inet_ntop(address->any.sa_family,
              is_ipv6 ? (const void *)&address->ipv6.sin6_addr : &address->ipv4.sin_addr, host,
              sizeof(host));
    snprintf(server->url, sizeof(server->url), "http://%s%s%s:%u" PAGE_PATH, is_ipv6 ? "[" : "",
             host, is_ipv6 ? "]" : "", ntohs(address->ipv4.sin_port));
}

/* Returns the socket. The library would not say why it cannot listen. */
static int listen_at(struct http_server *server, union socket_address address, struct error *error)
{
    int listener = socket(address.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    socklen_t size = sizeof(address);

    write_url(server, &address);
    if (listener >= 0 && !setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) &&
        !bind(listener, &address.any, size) && !listen(listener, SOMAXCONN) &&
        !getsockname(listener, &address.any, &size)) {
        write_url(server, &address);
        return listener;
    }

    int status = error_set(error, -errno, "cannot serve %s: %s; give another --listen", server->url,
                           strerror(errno));

    if (listener >= 0)
        close(listener);
    return status;
}

static enum MHD_Result send_response(struct MHD_Connection *connection, unsigned status,
                                     struct MHD_Response *response, const char *content_type)
{
    if (!response)
        return MHD_NO;
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, content_type);
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONNECTION, "close");
    if (status == MHD_HTTP_METHOD_NOT_ALLOWED)
        MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");

    enum MHD_Result result = MHD_queue_response(connection, status, response);

    MHD_destroy_response(response);
    return result;
}

static enum MHD_Result send_text(struct MHD_Connection *connection, unsigned status,
                                 const char *text)
{
    return send_response(
        connection, status,
        MHD_create_response_from_buffer(strlen(text), (void *)text, MHD_RESPMEM_MUST_COPY),
        "text/plain");
}

/* Returns a file in memory that holds the page. */
static int render_page(struct http_server *server, struct error *error)
{
    int file = memfd_create("page", MFD_CLOEXEC);

    if (file < 0)
        return error_no_memory(error);
    writer_init(&server->writer, file);

    int status = server->page.write(server->page.context, &server->writer, error);

    if (!status && writer_flush(&server->writer))
        status = error_no_memory(error);
    if (status)
        close(file);
    return status ? status : file;
}

static enum MHD_Result answer(void *context, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version UNUSED,
                              const char *body UNUSED, size_t *body_size UNUSED,
                              void **state UNUSED)
{
    struct http_server *server = context;
    struct error error;

    if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
        return send_text(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "Only GET and HEAD are served\n");
    if (strcmp(path, PAGE_PATH) != 0)
        return send_text(connection, MHD_HTTP_NOT_FOUND, "iotrail serves " PAGE_PATH "\n");

    int file = render_page(server, &error);

    if (file < 0)
        return send_text(connection, MHD_HTTP_INTERNAL_SERVER_ERROR, error.text);

    struct MHD_Response *response =
        MHD_create_response_from_fd((size_t)lseek(file, 0, SEEK_CUR), file);

    if (!response)
        close(file);
    return send_response(connection, MHD_HTTP_OK, response, server->page.content_type);
}

static void track_client(void *context, struct MHD_Connection *connection, void **state,
                         enum MHD_ConnectionNotificationCode change)
{
    struct http_server *server = context;
    struct client *client = *state;

    if (change == MHD_CONNECTION_NOTIFY_CLOSED) {
        if (client && !client->dismissed)
            list_remove(&server->clients, &client->node);
        free(client);
    } else if ((*state = client = calloc(1, sizeof(*client)))) {
        client->socket =
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
        client->arrived_ns = clock_ns(CLOCK_MONOTONIC);
        list_append(&server->clients, &client->node);
    }
}

/* The library then finds the connection ended, and closes it. */
static void dismiss_lingerers(struct http_server *server)
{
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

    for (struct client *oldest; (oldest = list_item(server->clients.first, struct client, node));) {
        if (server->clients.count <= MAX_CLIENTS && now_ns - oldest->arrived_ns < MAX_STAY_NS)
            break;
        shutdown(oldest->socket, SHUT_RDWR);
        list_remove(&server->clients, &oldest->node);
        oldest->dismissed = true;
    }
}

void http_server_serve(struct http_server *server, int wait_ms)
{
    MHD_run_wait(server->daemon, wait_ms);
    dismiss_lingerers(server);
}

int http_server_open(const union socket_address *address, const struct http_page *page,
                     struct http_server **result, struct error *error)
{
    struct http_server *server = calloc(1, sizeof(*server));

    if (!server)
        return error_no_memory(error);

    int listener = listen_at(server, *address, error);

    if (listener < 0) {
        free(server);
        return listener;
    }
    server->page = *page;
    server->daemon =
        MHD_start_daemon(MHD_USE_EPOLL, 0, NULL, NULL, answer, server, MHD_OPTION_LISTEN_SOCKET,
                         listener, MHD_OPTION_CONNECTION_LIMIT, 2U * MAX_CLIENTS,
                         MHD_OPTION_NOTIFY_CONNECTION, track_client, server, MHD_OPTION_END);
    if (!server->daemon) {
        free(server);
        return error_set(error, -EIO, "cannot start the HTTP server: %s", strerror(errno));
    }
    *result = server;
    return 0;
}

const char *http_server_url(const struct http_server *server)
{
    return server->url;
}

void http_server_close(struct http_server *server)
{
    if (!server)
        return;
    MHD_stop_daemon(server->daemon);
    free(server);
}
