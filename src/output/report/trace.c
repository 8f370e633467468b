/* What the trace is, and what it lacks. */
#include <stdio.h>

#include "event/schema.h"
#include "output/format/terminal.h"
#include "output/report/page.h"
#include "select/soundness.h"
#include "wording/phrases.h"

void section_trace_text(const struct page *page)
{
    const struct report *report = page->report;
    const struct trace_info *info = model_info(report->scope.model);
    const struct audit *audit = model_audit(report->scope.model);
    time_t seconds = (time_t)(info->started_ns / NS_PER_S);
    struct writer *out = page->out;
    struct tm local;
    char date[64];

    print_styled(out, STYLE_BOLD, "%s of %s", format_duration(audit->duration_ns).text,
                 trace_has_host(info) ? info->host : "I/O");
    if (info->kernel[0])
        print(out, " (Linux %s)", info->kernel);
    if (info->started_ns && localtime_r(&seconds, &local) &&
        strftime(date, sizeof(date), "%F %T %Z", &local))
        print(out, " from %s", date);
    write_char(out, '\n');
    print(out, "%s in %s format, %s lost", format_counted(audit->events, "event", "events").text,
          info->format, audit->lost_total ? format_count(audit->lost_total).text : "none");
    if (report->duration_ns != audit->duration_ns)
        print(out, "; this covers %s to %s", format_moment(info, report->start_ns).text,
              format_moment(info, report->start_ns + report->duration_ns).text);
    write_char(out, '\n');
}

static void write_losses(struct json *json, const struct audit *audit)
{
    json_begin_object(json, "lost");
    json_unsigned(json, "total", audit->lost_total);
    json_unsigned(json, "unmatched", audit->unmatched);
    json_begin_array(json, "causes");
    vec_for_each (loss, &audit->losses) {
        json_begin_object(json, NULL);
        json_string(json, "reason", name_of(&loss_reason_names, loss->reason));
        json_string(json, "what", loss->what && *loss->what ? loss->what : NULL);
        json_unsigned(json, "count", loss->count);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}

static bool kind_has_action(unsigned kind, const char *action)
{
    return event_kinds[kind].action && strcmp(event_kinds[kind].action, action) == 0;
}

/* Several kinds share a letter; the first of them speaks for all. */
static void write_actions(struct json *json, const struct report *report)
{
    json_begin_object(json, "actions");
    for (unsigned kind = 0; kind < EVENT_KIND_COUNT; kind++) {
        const char *action = event_kinds[kind].action;
        bool is_first = action;
        uint64_t count = 0;

        for (unsigned other = 0; other < EVENT_KIND_COUNT && is_first; other++) {
            if (kind_has_action(other, action)) {
                is_first = other >= kind;
                count += report->block.kinds[other];
            }
        }
        if (is_first)
            json_observed(json, action, report_has_action(report, action[0]), count);
    }
    json_end_object(json);
}

void section_trace_json(const struct page *page)
{
    const struct report *report = page->report;
    const struct trace_info *info = model_info(report->scope.model);
    const struct audit *audit = model_audit(report->scope.model);
    struct json *json = page->json;

    json_begin_object(json, "trace");
    json_string(json, "format", info->format);
    json_string(json, "host", info->host[0] ? info->host : NULL);
    json_string(json, "kernel", info->kernel[0] ? info->kernel : NULL);
    json_string(json, "started", info->started_ns ? format_utc(info->started_ns).text : NULL);
    json_unsigned(json, "duration_ns", audit->duration_ns);
    json_unsigned(json, "events", audit->events);
    json_bool(json, "complete", trace_is_complete(report->scope.model));
    write_losses(json, audit);
    json_begin_array(json, "notices");
    vec_for_each (notice, &audit->notices)
        json_string(json, NULL, *notice);
    json_end_array(json);
    json_end_object(json);
    json_begin_object(json, "window");
    json_unsigned(json, "from_ns", report->start_ns);
    json_unsigned(json, "to_ns", report->start_ns + report->duration_ns);
    json_end_object(json);
    write_actions(json, report);
}
