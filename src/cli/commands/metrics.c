#include <errno.h>
#include <poll.h>

#include "capture/summary.h"
#include "cli/args/command.h"
#include "cli/run/log.h"
#include "cli/run/signals.h"
#include "cli/serve/http_server.h"
#include "output/format/terminal.h"
#include "output/metrics/prometheus.h"

#define DEFAULT_LISTEN "127.0.0.1:9747"
#define AT(member) offsetof(struct metrics_settings, member)

enum {
    TEND_INTERVAL_MS = 1000,
    MOST_SERIES = 65536,
};

struct metrics_settings {
    const char *listen;
    bool print;
    struct summary_options summary;
};

static int write_page(void *context, struct writer *out, struct error *error)
{
    struct summary *const *summary = context;
    struct summary_snapshot snapshot;
    int status = summary_read(*summary, &snapshot, error);

    if (!status)
        prometheus_write(out, &snapshot);
    return status;
}

/* `server` may be NULL. */
static int run_until_stopped(const struct context *context, struct summary *summary,
                             struct http_server *server)
{
    uint64_t duration_ns = context->invocation->duration_ns;
    uint64_t end_ns = duration_ns ? clock_ns(CLOCK_MONOTONIC) + duration_ns : UINT64_MAX;
    int status = 0;

    signals_catch();
    if (server)
        log_line(context->log, LOG_PLAIN, "Tracing. The metrics are at %s",
                 http_server_url(server));
    else
        log_line(context->log, LOG_PLAIN, "Tracing. Press Ctrl-C to stop and print the metrics.");
    while (!status && !signals_stop_requested()) {
        uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

        if (now_ns >= end_ns)
            break;

        int wait_ms = (int)MIN((end_ns - now_ns) / NS_PER_MS + 1, (uint64_t)TEND_INTERVAL_MS);

        if (server)
            http_server_serve(server, wait_ms);
        else
            poll(NULL, 0, wait_ms);
        status = summary_tend(summary, context->error);
    }
    return status;
}

static int parse_listen(const struct context *context, union socket_address *address)
{
    const struct metrics_settings *settings = context->settings;

    return socket_address_parse(settings->listen ? settings->listen : DEFAULT_LISTEN, address,
                                context->error);
}

static int run_metrics(struct context *context)
{
    const struct metrics_settings *settings = context->settings;
    struct summary_options options = settings->summary;
    struct summary *summary = NULL;
    struct http_server *server = NULL;
    struct http_page page = {PROMETHEUS_CONTENT_TYPE, write_page, &summary};
    union socket_address address;

    options.devices = context->invocation->devices.items;
    options.device_count = context->invocation->devices.count;

    int status = summary_open(&options, &summary, context->error);

    if (!status && !settings->print && !(status = parse_listen(context, &address)))
        status = http_server_open(&address, &page, &server, context->error);
    if (!status)
        status = run_until_stopped(context, summary, server);
    if (!status && settings->print)
        status = write_page(&summary, context->out, context->error);
    http_server_close(server);
    summary_close(summary);
    return status;
}

static int check_metrics(const struct context *context)
{
    const struct metrics_settings *settings = context->settings;
    union socket_address address;

    if (settings->print && settings->listen)
        return error_set(context->error, -EINVAL, "give --print or --listen, not both");
    if (settings->summary.max_series > MOST_SERIES)
        return error_set(context->error, -EINVAL, "--max-series can be at most %d", MOST_SERIES);
    return parse_listen(context, &address);
}

static const struct option_spec options[] = {
    {"listen", 0, "ADDR:PORT", option_text, AT(listen),
     "where to serve /metrics (default " DEFAULT_LISTEN "); a bare port is on loopback"},
    {"print", 0, NULL, option_flag, AT(print), "serve nothing, and print the metrics on exit"},
    {"by-cgroup", 0, NULL, option_flag, AT(summary.by_cgroup),
     "add a label for the cgroup that each I/O is charged to"},
    {"stacked", 0, NULL, option_flag, AT(summary.stacked),
     "also count dm, md, zram and other devices without requests (two more probes)"},
    {"device-time", 0, NULL, option_flag, AT(summary.device_time),
     "add a histogram of the time on the device alone (one more probe)"},
    {"max-series", 0, "N", option_positive, AT(summary.max_series),
     "at most N pairs of device and operation, and N more with a cgroup (default 1024)"},
    {0},
};

const struct command metrics_command = {
    .name = "metrics",
    .summary = "latency and size histograms for Prometheus, cheap enough to leave running",
    .description = "Serves histograms of request latency and size, and counters of bytes, errors, "
                   "flushes and losses, by device and operation. The kernel keeps the totals, so "
                   "no event is sent for an I/O.",
    .examples = "sudo iotrail metrics # every disk, on loopback\n"
                "sudo iotrail metrics --listen [::]:9747 # for a Prometheus elsewhere\n"
                "sudo iotrail metrics --by-cgroup -d /data # who uses a filesystem's disks\n"
                "sudo iotrail metrics --print -w 10 # ten seconds, on standard output\n",
    .takes = TAKES_DEVICES,
    .options = options,
    .defaults = &(const struct metrics_settings){.summary.max_series = 1024},
    .settings_size = sizeof(struct metrics_settings),
    .check = check_metrics,
    .run = run_metrics,
};
