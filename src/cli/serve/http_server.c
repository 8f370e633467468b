#include "cli/serve/http_server.h"

#include <arpa/inet.h>
#include <errno.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/listener.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/units.h"

#define PAGE_PATH "/metrics"

/* A client that sends a byte now and then is never idle, so these bound its whole stay. */
#define MAX_STAY_NS (30 * NS_PER_S)
enum {
    MAX_CLIENTS = 32,
    MAX_REQUEST_BYTES = 32 * KIB,
    STATUS_BAD_METHOD = 405,
};

struct client {
    struct bufferevent *stream; /* a reference of our own, which keeps the socket open */
    uint64_t arrived_ns;
};

struct http_server {
    struct event_base *loop;
    struct event *timer; /* ends a wait */
    struct evhttp *http;
    struct evconnlistener *listener;
    struct http_page page;
    struct client clients[MAX_CLIENTS + 1]; /* oldest first */
    size_t client_count;
    char url[INET6_ADDRSTRLEN + 32];
    struct writer writer;
};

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

/* The body is what the request's output buffer holds. */
static void reply(struct evhttp_request *request, int status, const char *content_type)
{
    struct evkeyvalq *headers = evhttp_request_get_output_headers(request);
    struct evbuffer *body = evhttp_request_get_output_buffer(request);

    evhttp_add_header(headers, "Content-Type", content_type);
    evhttp_add_header(headers, "Connection", "close");
    if (status == STATUS_BAD_METHOD)
        evhttp_add_header(headers, "Allow", "GET, HEAD");
    if (evhttp_request_get_command(request) == EVHTTP_REQ_HEAD)
        evbuffer_drain(body, evbuffer_get_length(body));
    evhttp_send_reply(request, status, NULL, NULL);
}

static void reply_with_text(struct evhttp_request *request, int status, const char *text)
{
    evbuffer_add(evhttp_request_get_output_buffer(request), text, strlen(text));
    reply(request, status, "text/plain");
}

/* Returns a file in memory that holds the page. */
static int render_page(struct http_server *server, struct error *error)
{
    int file = memfd_create("page", MFD_CLOEXEC);

    if (file < 0)
        return error_set(error, -errno, "cannot make a file in memory: %m");
    writer_init(&server->writer, file);

    int status = server->page.write(server->page.context, &server->writer, error);

    if (!status && writer_flush(&server->writer))
        status = error_set(error, server->writer.error, "cannot hold the page: %s",
                           strerror(-server->writer.error));
    if (status)
        close(file);
    return status ? status : file;
}

static void answer(struct evhttp_request *request, void *context)
{
    struct http_server *server = context;
    const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request));
    struct error error;
    int file;

    if (!(evhttp_request_get_command(request) & (EVHTTP_REQ_GET | EVHTTP_REQ_HEAD)))
        reply_with_text(request, STATUS_BAD_METHOD, "Only GET and HEAD are served\n");
    else if (!path || strcmp(path, PAGE_PATH) != 0)
        reply_with_text(request, HTTP_NOTFOUND, "iotrail serves " PAGE_PATH "\n");
    else if ((file = render_page(server, &error)) < 0)
        reply_with_text(request, HTTP_INTERNAL, error.text);
    else if (evbuffer_add_file(evhttp_request_get_output_buffer(request), file, 0, -1) != 0)
        reply_with_text(request, HTTP_INTERNAL, "The page cannot be sent\n");
    else
        reply(request, HTTP_OK, server->page.content_type);
}

/* One past the limit is let in, and the oldest is dismissed before the next. */
static struct bufferevent *admit_client(struct event_base *loop, void *context)
{
    struct http_server *server = context;
    struct bufferevent *stream = bufferevent_socket_new(loop, -1, BEV_OPT_CLOSE_ON_FREE);

    if (!stream || server->client_count == ARRAY_SIZE(server->clients))
        return stream;
    bufferevent_incref(stream);
    server->clients[server->client_count++] = (struct client){stream, clock_ns(CLOCK_MONOTONIC)};
    if (server->client_count > MAX_CLIENTS)
        evconnlistener_disable(server->listener);
    return stream;
}

/* The library removes its callbacks when it is done with a connection. */
static bool has_left(const struct client *client)
{
    bufferevent_event_cb on_event;

    bufferevent_getcb(client->stream, NULL, NULL, &on_event, NULL);
    return !on_event;
}

static void dismiss_lingerers(struct http_server *server)
{
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    size_t kept = 0;

    for (size_t i = 0; i < server->client_count; i++) {
        if (has_left(&server->clients[i]))
            bufferevent_decref(server->clients[i].stream);
        else
            server->clients[kept++] = server->clients[i];
    }
    server->client_count = kept;
    /* The library then finds the connection ended, and lets go of it. */
    for (size_t i = 0; i < kept; i++)
        if (kept - i > MAX_CLIENTS || now_ns - server->clients[i].arrived_ns >= MAX_STAY_NS)
            shutdown(bufferevent_getfd(server->clients[i].stream), SHUT_RDWR);
    if (kept <= MAX_CLIENTS)
        evconnlistener_enable(server->listener);
}

static void do_nothing(evutil_socket_t socket UNUSED, short what UNUSED, void *context UNUSED)
{
}

void http_server_serve(struct http_server *server, int wait_ms)
{
    event_add(server->timer, &(struct timeval){wait_ms / 1000, wait_ms % 1000 * 1000L});
    event_base_loop(server->loop, EVLOOP_ONCE);
    dismiss_lingerers(server);
}

/* Takes the socket. */
static bool start_library(struct http_server *server, int socket)
{
    struct evhttp_bound_socket *bound;

    if (!(server->loop = event_base_new()) ||
        !(server->timer = evtimer_new(server->loop, do_nothing, NULL)) ||
        !(server->http = evhttp_new(server->loop)) ||
        !(bound = evhttp_accept_socket_with_handle(server->http, socket))) {
        close(socket);
        return false;
    }
    server->listener = evhttp_bound_socket_get_listener(bound);
    evhttp_set_allowed_methods(server->http, UINT16_MAX);
    evhttp_set_max_headers_size(server->http, MAX_REQUEST_BYTES);
    evhttp_set_max_body_size(server->http, MAX_REQUEST_BYTES);
    evhttp_set_bevcb(server->http, admit_client, server);
    evhttp_set_gencb(server->http, answer, server);
    return true;
}

int http_server_open(const union socket_address *address, const struct http_page *page,
                     struct http_server **result, struct error *error)
{
    struct http_server *server = xcalloc(1, sizeof(*server));

    server->page = *page;

    int status = listen_at(server, *address, error);

    if (status >= 0 && start_library(server, status)) {
        *result = server;
        return 0;
    }
    if (status >= 0)
        status = error_set(error, -EIO, "cannot start the HTTP server: %s", strerror(errno));
    http_server_close(server);
    return status;
}

const char *http_server_url(const struct http_server *server)
{
    return server->url;
}

void http_server_close(struct http_server *server)
{
    if (!server)
        return;
    if (server->http)
        evhttp_free(server->http);
    for (size_t i = 0; i < server->client_count; i++)
        bufferevent_decref(server->clients[i].stream);
    if (server->timer)
        event_free(server->timer);
    if (server->loop)
        event_base_free(server->loop);
    free(server);
}
