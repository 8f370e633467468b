#include "output/top/sample_text.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

#include "base/text.h"
#include "model/labels.h"
#include "output/format/escape.h"
#include "output/format/table_text.h"
#include "output/format/terminal.h"
#include "output/why/call_text.h"
#include "select/call_outcome.h"
#include "wording/profile.h"

enum {
    DEVICE_FIGURES_WIDTH = 71,
    OWNER_FIGURES_WIDTH = 38,
    MAX_DEVICE_WIDTH = 28,
    MAX_OWNER_WIDTH = 80,
    PROCESS_WIDTH = 19,
    CULPRIT_WIDTH = 10,
    CALL_FIXED_WIDTH = 31,
};

/* At most five characters. */
static struct short_text format_brief(double value, double step)
{
    static const char *const prefixes[] = {"", "k", "M", "G", "T", "P", "E"};
    struct short_text result;
    size_t index = 0;

    for (; value >= 999.5 && index + 1 < ARRAY_SIZE(prefixes); index++)
        value /= step;
    snprintf(result.text, sizeof(result.text), "%.*f%s",
             value && value < 99.95 && (index || value < 9.95), value,
             index == 1 && step == KIB ? "K" : prefixes[index]);
    return result;
}

static double per_second(const struct sample *sample, uint64_t amount)
{
    return (double)amount * NS_PER_S / (double)MAX(sample->to_ns - sample->from_ns, 1);
}

static struct short_text format_rate(const struct sample *sample, uint64_t count)
{
    return format_brief(per_second(sample, count), 1000);
}

static struct short_text format_throughput(const struct sample *sample, uint64_t bytes)
{
    return format_brief(per_second(sample, bytes), KIB);
}

/* At most six characters, below three hours. */
static struct short_text format_latency(uint64_t ns)
{
    static const char *const units[] = {"us", "ms", "s"};
    struct short_text result = {"-"};
    double value = (double)ns / NS_PER_US;
    size_t index = 0;

    for (; value >= 999.5 && index + 1 < ARRAY_SIZE(units); index++)
        value /= 1000;
    if (ns != NO_TIME)
        snprintf(result.text, sizeof(result.text), "%.*f%s", value < 99.95, value, units[index]);
    return result;
}

/* Fills `width` columns. A long path loses its start, and another name its end. */
static void print_fitted(struct writer *out, enum style style, const char *name, size_t width)
{
    size_t size = strlen(name);
    bool is_cut = escaped_width(name, size) > width;
    bool keeps_end = name[0] == '/' || strncmp(name, "...", 3) == 0;
    const char *mark = !is_cut ? "" : out->unicode ? "…" : "~";

    while (is_cut && size && escaped_width(name, size) >= width) {
        size_t step = 1;

        while (step < MIN(size, 4) && (name[keeps_end ? step : size - step] & 0xc0) == 0x80)
            step++;
        name += keeps_end ? step : 0;
        size -= step;
    }
    print_styled(out, style, "%s%.*s%s", keeps_end ? mark : "", (int)size, name,
                 keeps_end ? "" : mark);
    write_spaces(out, width - MIN(width, escaped_width(name, size) + is_cut));
}

static size_t width_left(const struct writer *out, size_t taken, size_t most)
{
    return MIN(MAX(out->columns, 80) - taken, most);
}

static size_t device_width(const struct writer *out)
{
    return width_left(out, DEVICE_FIGURES_WIDTH, MAX_DEVICE_WIDTH);
}

static size_t owner_width(const struct writer *out)
{
    return width_left(out, OWNER_FIGURES_WIDTH, MAX_OWNER_WIDTH);
}

static void print_latencies(struct writer *out, const struct sample *sample,
                            const struct sample_row *row)
{
    const uint64_t latencies[] = {row->p50_ns, row->p99_ns, row->max_ns};
    struct short_text quick;

    snprintf(quick.text, sizeof(quick.text), "<%" PRIu64 "ms",
             (uint64_t)((sample->quick_ns + NS_PER_MS - 1) / NS_PER_MS));
    for (size_t i = 0; i < ARRAY_SIZE(latencies); i++)
        print(out, " %6s",
              latencies[i] < sample->quick_ns ? quick.text : format_latency(latencies[i]).text);
}

static void print_device(struct writer *out, const struct sample *sample,
                         const struct sample_row *row)
{
    char name[256];

    snprintf(name, sizeof(name), "%s %s", row->device->name,
             row->device->alias ? row->device->alias : "");
    name[strlen(name) - !row->device->alias] = '\0';
    print_fitted(out, STYLE_PLAIN, name, device_width(out));
    print(out, " %6s %6s %7s %7s %7s %5s", format_rate(sample, row->reads).text,
          format_rate(sample, row->writes).text, format_throughput(sample, row->read_bytes).text,
          format_throughput(sample, row->write_bytes).text, format_rate(sample, row->flushes).text,
          format_brief(row->depth, 1000).text);
    print_latencies(out, sample, row);
    print_styled(out, row->errors ? STYLE_BAD : STYLE_PLAIN, " %5s",
                 row->errors < 10 ? format_count(row->errors).text
                                  : format_brief((double)row->errors, 1000).text);
}

static void describe_process(char *text, size_t size, const struct process *process)
{
    const char *role = task_role(process, NULL);

    if (role)
        snprintf(text, size, "%s (%u)", role, process->pid);
    else
        snprintf(text, size, "%s", phrase_process(process).text);
    if (cgroup_name(process->cgroup))
        text_add_item(text, size, " in ", cgroup_name(process->cgroup));
}

static void print_owner(struct writer *out, const struct sample *sample,
                        const struct sample_row *row)
{
    char name[PATH_MAX + 32];

    if (row->process)
        describe_process(name, sizeof(name), row->process);
    else if (*sample_row_name(row))
        snprintf(name, sizeof(name), "%s%s", sample_row_name(row),
                 row->file->flags & FILE_DELETED ? " (deleted)" : "");
    else
        snprintf(name, sizeof(name), "inode %" PRIu64, row->file->inode);
    print_fitted(out, STYLE_PLAIN, name, owner_width(out));
    print(out, " %7s %7s", format_throughput(sample, row->read_bytes).text,
          format_throughput(sample, row->write_bytes).text);
    if (row->process)
        print_latencies(out, sample, row);
}

/* The three columns of names share what a wide terminal adds. */
struct call_widths {
    size_t process;
    size_t culprit;
    size_t path;
};

static struct call_widths call_widths(const struct writer *out)
{
    size_t extra = MIN((MAX(out->columns, 80) - 80) / 4, 6);
    struct call_widths widths = {PROCESS_WIDTH + extra, CULPRIT_WIDTH + extra};

    widths.path = width_left(out, CALL_FIXED_WIDTH + widths.process + widths.culprit, PATH_MAX);
    return widths;
}

static void print_call(struct writer *out, const struct slow_call *slow, enum style style)
{
    const struct explanation *explanation = &slow->explanation;
    const char *culprit = explanation->main ? culprit_name(&explanation->main->culprit) : NULL;
    const char *path = call_path(slow->call);
    struct call_widths widths = call_widths(out);

    print_styled(out, style, "%7s ", format_latency(explanation->total_ns).text);
    print_fitted(out, call_has_failed(slow->call) ? STYLE_BAD : STYLE_PLAIN,
                 name_of(&call_type_names, slow->call->type), 9);
    write_char(out, ' ');
    print_fitted(out, STYLE_PLAIN, phrase_process(slow->call->thread->process).text,
                 widths.process);
    print_styled(out, stage_group_style(stage_group(explanation->stage)), " %-8s%c ",
                 name_of(&stage_names, explanation->stage), explanation->inferred ? '?' : ' ');
    print_fitted(out, STYLE_PLAIN, culprit ? culprit : "-", widths.culprit);
    write_char(out, ' ');
    print_fitted(out, STYLE_PLAIN, path ? path : "-", widths.path);
}

static void print_stuck_bios(struct writer *out, const struct stuck_bios *stuck)
{
    const char *place = stuck->device->flags & DEVICE_BIO_BASED ? "inside it"
                        : stuck->oldest_was_issued              ? "on the device"
                                                                : "in its queue";

    print_styled(out, STYLE_BAD, "%7s ", format_latency(stuck->oldest_age_ns).text);
    print(out, "%s holds %s; the oldest is %s", stuck->device->name,
          format_counted(stuck->count, "bio", "bios").text, place);
}

static const sample_rows *rows_of(const struct sample *sample, enum panel panel)
{
    return panel == PANEL_DEVICES     ? &sample->devices
           : panel == PANEL_PROCESSES ? &sample->processes
                                      : &sample->files;
}

size_t sample_panel_rows(const struct sample *sample, enum panel panel)
{
    if (panel == PANEL_STUCK)
        return sample->stuck_bios.count + sample->stuck.count;
    return panel == PANEL_SLOWEST ? sample->slowest.count : rows_of(sample, panel)->count;
}

struct slow_call *sample_panel_call(const struct sample *sample, enum panel panel, size_t row)
{
    if (row >= sample_panel_rows(sample, panel))
        return NULL;
    if (panel == PANEL_STUCK && row >= sample->stuck_bios.count)
        return sample->stuck.items[row - sample->stuck_bios.count];
    return panel == PANEL_SLOWEST ? sample->slowest.items[row] : NULL;
}

static void print_row(struct writer *out, const struct sample *sample, enum panel panel, size_t row)
{
    const struct slow_call *slow = sample_panel_call(sample, panel, row);

    if (slow)
        print_call(out, slow, panel == PANEL_STUCK ? STYLE_BAD : STYLE_PLAIN);
    else if (panel == PANEL_STUCK)
        print_stuck_bios(out, &sample->stuck_bios.items[row]);
    else if (panel == PANEL_DEVICES)
        print_device(out, sample, &sample->devices.items[row]);
    else
        print_owner(out, sample, &rows_of(sample, panel)->items[row]);
}

static void print_headings(struct writer *out, enum panel panel, const char *hidden)
{
    struct call_widths widths = call_widths(out);
    char title[48];

    snprintf(title, sizeof(title), "%s%s",
             panel == PANEL_DEVICES     ? "DEVICE"
             : panel == PANEL_PROCESSES ? "PROCESS"
                                        : "FILE",
             hidden);
    write_style(out, STYLE_BOLD);
    if (panel == PANEL_DEVICES) {
        print_fitted(out, STYLE_PLAIN, title, device_width(out));
        print(out, " %6s %6s %7s %7s %7s %5s", "R/S", "W/S", "READ/S", "WRITE/S", "FLUSH/S",
              "DEPTH");
    } else if (panel == PANEL_PROCESSES || panel == PANEL_FILES) {
        print(out, "%-*s %7s %7s", (int)owner_width(out), title, "READ/S", "WRITE/S");
    } else {
        print(out, "%7s %-9s %-*s %-9s %-*s %s", panel == PANEL_STUCK ? "STUCK" : "SLOWEST", "CALL",
              (int)widths.process, "PROCESS", "CAUSE", (int)widths.culprit, "CULPRIT", title);
    }
    if (panel == PANEL_DEVICES || panel == PANEL_PROCESSES)
        print(out, " %6s %6s %6s", "P50", "P99", "MAX");
    if (panel == PANEL_DEVICES)
        print(out, " %5s", "ERR");
    write_style(out, STYLE_PLAIN);
    write_char(out, '\n');
}

void sample_print_panel(struct writer *out, const struct sample *sample, enum panel panel,
                        size_t first, size_t count)
{
    uint64_t rows = panel == PANEL_STUCK ? sample->stuck_bios.count + sample->stuck_count
                                         : sample_panel_rows(sample, panel);
    struct short_text hidden = {""};

    if (rows > count && panel != PANEL_SLOWEST)
        snprintf(hidden.text, sizeof(hidden.text), " +%" PRIu64, rows - count);
    print_headings(out, panel, hidden.text);
    for (size_t row = first; row < first + count; row++) {
        print_row(out, sample, panel, row);
        text_trim_row(out);
        write_char(out, '\n');
    }
}

void sample_print_title(struct writer *out, const struct trace_info *info,
                        const struct sample *sample)
{
    print_styled(out, STYLE_BOLD, "%s", format_moment(info, sample->to_ns).text);
    print(out, "  over %s", format_duration(sample->to_ns - sample->from_ns).text);
    if (sample->lost)
        print_styled(out, STYLE_WARNING, "  %s lost so far",
                     format_counted(sample->lost, "event", "events").text);
    if (trace_has_host(info))
        print(out, "  on %s", info->host);
    write_char(out, '\n');
    if (sample->stall_ns)
        print_line(out, "Calls that waited %s or more. For every call, and for files: top --full",
                   format_duration(sample->stall_ns).text);
    if (!sample->lead.calls)
        return;
    print_fitted(out, STYLE_PLAIN, contrast_line(&sample->lead).text, width_left(out, 0, PATH_MAX));
    text_trim_row(out);
    write_char(out, '\n');
}

void sample_print(struct writer *out, const struct trace_info *info, const struct sample *sample,
                  size_t max_rows)
{
    sample_print_title(out, info, sample);
    for (enum panel panel = 0; panel < PANEL_COUNT; panel++)
        if (sample_panel_rows(sample, panel))
            sample_print_panel(out, sample, panel, 0,
                               MIN(sample_panel_rows(sample, panel), max_rows));
    write_char(out, '\n');
}
