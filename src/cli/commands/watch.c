#include <errno.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>
#include <xxhash.h>

#include "capture/summary.h"
#include "cli/run/log.h"
#include "cli/run/signals.h"
#include "cli/serve/http_server.h"
#include "cli/watch/escalation.h"
#include "cli/watch/relay.h"
#include "cli/watch/session.h"
#include "output/format/terminal.h"
#include "output/lists/stall_rows.h"
#include "output/metrics/prometheus.h"
#include "store/bounded/series.h"
#include "wording/verdict.h"

#define AT(member) offsetof(struct watch_settings, member)
#define LEAST_MIN_NS (5 * NS_PER_MS)
#define LOSS_INTERVAL_NS (60 * NS_PER_S)

enum {
    DEVICE_SERIES = 1024,
    STALL_SERIES = 256,
    MOST_ADVICE = 1024,
};

struct watch_settings {
    uint64_t min_ns;
    const char *listen;
    struct escalation_settings escalation;
};

struct watch {
    struct context *context;
    struct watch_session session;
    struct stall_counts counts;
    struct escalation escalation;
    struct table table;
    struct map advice_given;
    struct relay *out;
    struct relay *log;
    struct summary *summary; /* these two with --listen */
    struct http_server *server;
    uint64_t lines_dropped;
    uint64_t lost_told;
    uint64_t loss_told_ns;
    uint64_t tended_ns;
};

/* The linker's bounds of this program's own code and data. */
extern const char __executable_start[], edata[]; // NOLINT(bugprone-reserved-identifier,cert-*)

/* A page that had to be read back in could be on the disk that is stalling. */
static void stay_in_memory(struct writer *log)
{
    struct rlimit limit = {0};

    malloc_trim(0);
    /* Without the capability it must fail now. Under a limit, an allocation would fail later. */
    setrlimit(RLIMIT_MEMLOCK, &limit);
    if (mlockall(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT) != 0 ||
        mlock(__executable_start, (uintptr_t)edata - (uintptr_t)__executable_start) != 0)
        log_line(log, LOG_NOTE,
                 "cannot lock its memory, so it may itself wait for a disk that stalls; give it "
                 "CAP_IPC_LOCK");
}

static void print_stall(struct watch *watch, const struct stall *stall, const char *line)
{
    struct writer *out = watch->context->out;
    struct sentence advice = cause_advice(stall->explanation->main);
    uint64_t key = XXH3_64bits(advice.text, strlen(advice.text));

    if (watch->advice_given.count >= MOST_ADVICE)
        map_free(&watch->advice_given);
    if (watch->table.format != FORMAT_TEXT)
        stall_table_write(&watch->table, &watch->session.source->info, stall);
    else if (*advice.text && !map_get(&watch->advice_given, key))
        print_line(out, "%s Advice: %s", line, advice.text);
    else
        print_line(out, "%s", line);
    map_put(&watch->advice_given, key, watch);
    writer_flush(out);
}

static void report(void *context, const struct stall *stall)
{
    struct watch *watch = context;
    struct sentence line = stall_line(&watch->session.source->info, stall);

    escalation_note(&watch->escalation, line.text, stall->total_ns - stall->reported_ns);
    if (relay_has_room(watch->out))
        print_stall(watch, stall, line.text);
    else
        watch->lines_dropped++;
}

static struct watch_status status_of(const struct watch *watch)
{
    struct watch_status status = {.traces_saved = watch->escalation.traces_saved};

    watcher_describe(watch->session.watcher, &status);
    status.lost += watch->lines_dropped;
    return status;
}

static int write_page(void *context, struct writer *out, struct error *error)
{
    struct watch *watch = context;
    struct watch_status now = status_of(watch);
    struct summary_snapshot snapshot;
    int status = summary_read(watch->summary, &snapshot, error);

    if (!status) {
        prometheus_write(out, &snapshot);
        prometheus_write_stalls(out, &watch->counts, &now);
    }
    return status;
}

static void warn_of_losses(struct watch *watch, uint64_t now_ns)
{
    uint64_t lost = status_of(watch).lost;

    if (lost == watch->lost_told)
        return;
    log_line(
        watch->context->log, LOG_WARNING,
        "%s lost, so a stall may be missing or explained less; %s",
        format_counted(lost - watch->lost_told, "fact or line was", "facts or lines were").text,
        watch->lines_dropped ? "standard output has not kept up" : "a higher --min sends fewer");
    watch->lost_told = lost;
    watch->loss_told_ns = now_ns;
}

static int tend(struct watch *watch, uint64_t now_ns)
{
    if (watch->server)
        http_server_serve(watch->server, 0);
    if (relay_has_room(watch->log)) {
        escalation_tend(&watch->escalation);
        if (!watch->loss_told_ns || now_ns >= watch->loss_told_ns + LOSS_INTERVAL_NS)
            warn_of_losses(watch, now_ns);
    }
    if (!watch->summary || now_ns < watch->tended_ns + NS_PER_S)
        return 0;
    watch->tended_ns = now_ns;
    return summary_tend(watch->summary, watch->context->error);
}

static int run_until_stopped(struct watch *watch)
{
    struct context *context = watch->context;
    uint64_t duration_ns = context->invocation->duration_ns;
    uint64_t end_ns = duration_ns ? clock_ns(CLOCK_MONOTONIC) + duration_ns : UINT64_MAX;

    for (;;) {
        struct writer *log = relay_has_room(watch->log) ? context->log : NULL;
        int status = watch_session_read(&watch->session, log, context->error);
        uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

        if (status != SOURCE_IDLE || (status = tend(watch, now_ns)))
            return status;
        if (signals_stop_requested() || now_ns >= end_ns || context->out->error)
            watch_session_stop(&watch->session);
    }
}

static int listen_for_scrapes(struct watch *watch, const struct http_page *page)
{
    const struct context *context = watch->context;
    const struct watch_settings *settings = context->settings;
    const word_list *devices = &context->invocation->devices;
    union socket_address address;
    int status = socket_address_parse(settings->listen, &address, context->error);

    if (!status)
        status =
            summary_open(&(struct summary_options){devices->items, devices->count, DEVICE_SERIES},
                         &watch->summary, context->error);
    return status ? status : http_server_open(&address, page, &watch->server, context->error);
}

static int open_watch(struct watch *watch, const struct http_page *page)
{
    struct context *context = watch->context;
    const struct watch_settings *settings = context->settings;
    const char *folder = settings->escalation.folder;
    struct watcher_options options = {report, watch, &watch->counts, settings->min_ns};
    int status = folder ? escalation_check_folder(folder, context->error) : 0;

    if (!status && settings->listen)
        status = listen_for_scrapes(watch, page);
    if (!status)
        status =
            watch_session_open(&watch->session, context, &options, settings->escalation.cpu_share);
    if (!status)
        status = relay_open(context->out, &watch->out, context->error);
    return status ? status : relay_open(context->log, &watch->log, context->error);
}

static int run_watch(struct context *context)
{
    const struct watch_settings *settings = context->settings;
    struct watch watch = {
        context, .counts = {STALL_SERIES},
        .escalation = {&settings->escalation, &context->invocation->devices, context->log}};
    const struct http_page page = {PROMETHEUS_CONTENT_TYPE, write_page, &watch};

    stall_table_init(&watch.table, context->out, invocation_format(context->invocation));

    int status = open_watch(&watch, &page);

    if (!status) {
        signals_catch();
        stay_in_memory(context->log);
        log_line(context->log, LOG_PLAIN, "Tracing stalls of %s or more.%s%s",
                 format_duration(settings->min_ns).text, watch.server ? " The metrics are at " : "",
                 watch.server ? http_server_url(watch.server) : "");
        status = run_until_stopped(&watch);
        warn_of_losses(&watch, 0);
    }
    escalation_finish(&watch.escalation);
    relay_close(watch.out);
    relay_close(watch.log);
    http_server_close(watch.server);
    summary_close(watch.summary);
    watch_session_close(&watch.session);
    stall_counts_free(&watch.counts);
    map_free(&watch.advice_given);
    return status;
}

static int check_watch(const struct context *context)
{
    const struct watch_settings *settings = context->settings;
    union socket_address address;

    if (settings->min_ns < LEAST_MIN_NS)
        return error_set(context->error, -EINVAL,
                         "--min must be at least %s; 'iotrail profile' explains shorter waits",
                         format_duration(LEAST_MIN_NS).text);
    if (settings->escalation.cpu_share <= 0)
        return error_set(context->error, -EINVAL, "--cpu-budget must be above zero");
    if (settings->escalation.disk_bytes < SERIES_MIN_BYTES)
        return error_set(context->error, -EINVAL, "--disk-budget must be at least %s",
                         format_size(SERIES_MIN_BYTES).text);
    return settings->listen ? socket_address_parse(settings->listen, &address, context->error) : 0;
}

static const struct option_spec options[] = {
    {"min", 0, "TIME", option_duration, AT(min_ns),
     "how long a call must wait to be a stall (default 50ms)"},
    {"listen", 0, "ADDR:PORT", option_text, AT(listen),
     "serve /metrics, with the stalls and all that 'iotrail metrics' has; a bare port is on "
     "loopback"},
    {"save", 0, "DIR", option_text, AT(escalation.folder),
     "after stalls, record in full for a while and save the trace there"},
    {"save-over", 0, "TIME", option_duration, AT(escalation.over_ns),
     "record once the stalls of ten seconds add up to this (default 500ms)"},
    {"save-for", 0, "TIME", option_seconds, AT(escalation.duration_ns),
     "how long to record (default 10s)"},
    {"cooldown", 0, "TIME", option_duration, AT(escalation.cooldown_ns),
     "the least time between recordings (default 5m)"},
    {"disk-budget", 0, "SIZE", option_size, AT(escalation.disk_bytes),
     "for the saved traces; beyond it the oldest are removed (default 1G)"},
    {"cpu-budget", 0, "PCT", option_percent, AT(escalation.cpu_share),
     "of one CPU; beyond it, --min rises and recordings are put off (default 5%)"},
    {0},
};

const struct command watch_command = {
    .name = "watch",
    .summary = "a line for each stall, with its reason and culprit, cheaply enough to leave on",
    .description = "Reports each call that waits long for storage, also while it still hangs. The "
                   "kernel times every sleep and every I/O, and sends only the slow ones. With "
                   "--save, stalls start a full recording.",
    .examples = "sudo iotrail watch # stalls of 50 ms or more, until Ctrl-C\n"
                "sudo iotrail watch --min 10ms -d /data --json # one filesystem, for a program\n"
                "sudo iotrail watch --listen 9747 --save /var/lib/iotrail # as a service\n",
    .takes = TAKES_DEVICES | TAKES_JSON,
    .options = options,
    .defaults =
        &(const struct watch_settings){
            .min_ns = 50 * NS_PER_MS,
            .escalation = {NULL, 500 * NS_PER_MS, 10 * NS_PER_S, 300 * NS_PER_S, GIB, 0.05},
        },
    .settings_size = sizeof(struct watch_settings),
    .check = check_watch,
    .run = run_watch,
};
