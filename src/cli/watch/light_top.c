#include "cli/watch/light_top.h"

#include "cli/run/log.h"
#include "cli/run/signals.h"
#include "cli/watch/session.h"
#include "output/top/console.h"
#include "watch/glance.h"

#define STALL_NS (10 * NS_PER_MS)
#define CPU_SHARE 0.25

struct light_top {
    const struct light_top_settings *settings;
    struct watch_session session;
    struct meter meter;
    struct console console;
    struct retelling shown;
    uint64_t from_ns;
    uint64_t quick_ns; /* the highest of this interval */
};

static void on_fact(void *context, const struct fact *fact)
{
    struct light_top *top = context;

    meter_add(&top->meter, fact);
    top->quick_ns = MAX(top->quick_ns, top->session.pace.limits.bio_ns);
}

static void on_round(void *context, uint64_t now_ns)
{
    struct light_top *top = context;
    struct sample sample = {top->from_ns, now_ns, .quick_ns = top->quick_ns,
                            .stall_ns = top->session.pace.min_ns};

    if (now_ns + NS_PER_S / 2 < top->from_ns + top->settings->interval_ns)
        return;
    top->from_ns = now_ns;
    top->quick_ns = 0;
    if (console_is_held(&top->console)) {
        meter_free(&top->meter);
        return;
    }

    struct retelling earlier = top->shown;

    top->shown = glance_take(top->session.watcher, &top->meter, &top->settings->sampler, &sample);
    console_show(&top->console, &sample);
    retelling_free(&earlier);
}

static int show_until_quit(struct light_top *top, struct context *context)
{
    uint64_t duration_ns = context->invocation->duration_ns;
    int status;

    console_draw(&top->console);
    while ((status = watch_session_read(&top->session, NULL, context->error)) == SOURCE_IDLE) {
        console_listen(&top->console, 0);
        if (top->console.quit || signals_stop_requested() ||
            (duration_ns && top->from_ns >= duration_ns))
            return 0;
    }
    return status;
}

int light_top_run(struct context *context, const struct light_top_settings *settings)
{
    struct light_top top = {settings, .console.order = settings->order};
    struct watcher_options options = {.on_fact = on_fact,
                                      .on_round = on_round,
                                      .context = &top,
                                      .min_ns = STALL_NS,
                                      .history_ns = RECENT_NS};
    int status = watch_session_open(&top.session, context, &options, CPU_SHARE);

    if (!status) {
        log_line(context->log, LOG_PLAIN,
                 "Tracing as 'iotrail watch' does; --full sees every call.");
        signals_catch();
        signals_rescue_with(screen_rescue);
        top.console.info = &top.session.source->info;
        status = screen_open(context->out, &top.console.screen, context->error);
    }
    if (!status)
        status = show_until_quit(&top, context);
    signals_rescue_with(NULL);
    console_close(&top.console);
    retelling_free(&top.shown);
    meter_free(&top.meter);
    watch_session_close(&top.session);
    return status;
}
