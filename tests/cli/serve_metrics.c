/*
 * serve_metrics CGROUPS: the server and the page of `iotrail watch`, with known totals in place
 * of the kernel's. Each cgroup has made 90 writes of 100 us and 10 of 200 ms. It prints its URL.
 */
#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/units.h"
#include "cli/serve/http_server.h"
#include "event/vocabulary.h"
#include "explain/reasons/families.h"
#include "output/metrics/prometheus.h"

static int write_page(void *snapshot, struct writer *out, struct error *error UNUSED)
{
    struct stall_series stalls = {&device_io, "device", "/\"odd\"\n", "sda", 10, 2 * NS_PER_S};
    struct stall_series *all = &stalls;

    prometheus_write(out, snapshot);
    prometheus_write_stalls(out, &(struct stall_counts){.series = {&all, 1}},
                            &(struct watch_status){.min_ns = 50 * NS_PER_MS});
    return 0;
}

static const struct series *const *make_series(size_t count)
{
    const struct durations durations = {2009 * NS_PER_MS, {[4] = 90, [15] = 10}};
    const struct series **all = calloc(count, sizeof(const struct series *));

    for (size_t i = 0; i < count; i++) {
        struct series *series = malloc(sizeof(*series));

        if (!all || !series)
            err(1, "no memory");
        *series = (struct series){"sda", OP_WRITE,
                                  .totals = {400 * KIB, 1, 0, {[3] = 100}, durations, durations}};
        if (asprintf(&series->cgroup, "/\"odd\"\n\xff%zu", i) < 0)
            err(1, "no memory");
        all[i] = series;
    }
    return all;
}

int main(int argc, char **argv)
{
    size_t count = argc == 2 ? strtoul(argv[1], NULL, 10) : 1;
    const struct summary_device disk = {"sda", "", 8U << 20, .in_flight = 2};
    struct summary_snapshot snapshot = {true, true, make_series(count), count, count, &disk, 1};
    struct http_page page = {PROMETHEUS_CONTENT_TYPE, write_page, &snapshot};
    union socket_address address;
    struct http_server *server;
    struct error error;

    (void)signal(SIGPIPE, SIG_IGN);
    if (socket_address_parse("0", &address, &error) ||
        http_server_open(&address, &page, &server, &error))
        errx(1, "%s", error.text);
    puts(http_server_url(server));
    fflush(stdout);
    for (;;)
        http_server_serve(server, 1000);
}
