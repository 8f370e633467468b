#include "output/html/html.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "output/html/assets.h"
#include "output/html/parts.h"

enum {
    MAX_CUTS = 10,
    KB = 1000,
};

/* With the script and styles, the limits add up to less than 5 MB. */
static const struct page_part {
    const char *name;
    void (*write)(const struct part_job *job);
    off_t limit;
} parts[] = {
    {"summary", part_summary, 400 * KB},  {"history", part_history, 1600 * KB},
    {"offsets", part_offsets, 900 * KB},  {"owners", part_owners, 600 * KB},
    {"slowest", part_slowest, 1200 * KB},
};

bool html_report_observe(struct html_report *html, struct report *report)
{
    /* As many as the findings are drawn from, so that each call they name can be opened. */
    struct slowest_options options = {report->scope.selection, MAX_SLOW_CALLS};

    html->report = report;
    html->history = history_new(&report->usage);
    html->slowest = slowest_new(report->scope.model, &options);
    return html->history && html->slowest &&
           slow_ios_observe(&html->ios, report->scope, MAX_SLOW_CALLS, 0);
}

void html_report_free(struct html_report *html)
{
    history_free(html->history);
    slowest_free(html->slowest);
    ranking_free(&html->ios.ranking);
}

static uint64_t business(const struct device_stats *device)
{
    return device_stats_total(device).completed.count + device->pending.count;
}

/* The busiest, and first those on which something failed or is still pending. */
static bool outranks(const struct device_stats *a, const struct device_stats *b)
{
    bool a_troubled = a->failed.count || a->pending.age_ns >= STUCK_NS;
    bool b_troubled = b->failed.count || b->pending.age_ns >= STUCK_NS;

    if (a_troubled != b_troubled)
        return a_troubled;
    if (business(a) != business(b))
        return business(a) > business(b);
    return a->device->index < b->device->index;
}

static size_t choose_devices(const struct block_stats *stats, const struct device_stats **chosen)
{
    size_t count = 0;

    vec_for_each (device, &stats->devices.records) {
        size_t rank = 0;

        for (size_t i = 0; i < stats->devices.records.count && rank < MAX_PAGE_DEVICES; i++)
            rank += outranks(stats->devices.records.items[i], *device);
        if (rank < MAX_PAGE_DEVICES)
            chosen[count++] = *device;
    }
    return count;
}

/* In JSON, '<' stands only inside strings. Escaped, no name can end the element that holds it. */
static void write_inert(struct writer *out, const char *json, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        if (json[i] == '<')
            write_literal(out, "\\u003c");
        else
            write_char(out, json[i]);
    }
}

static off_t inert_size(const char *json, size_t size)
{
    off_t total = 0;

    for (size_t i = 0; i < size; i++)
        total += json[i] == '<' ? (off_t)strlen("\\u003c") : 1;
    return total;
}

/* Writes the part to `out` if it is short enough. Returns 1 if it was, 0, or a negative errno. */
static int try_part(const struct page_part *part, struct part_job job, int draft_fd,
                    struct writer *out)
{
    struct writer draft;
    struct json json = {.out = &draft};

    if (lseek(draft_fd, 0, SEEK_SET) != 0)
        return -errno;
    writer_init(&draft, draft_fd);
    job.json = &json;
    json_begin_object(&json, NULL);
    part->write(&job);
    json_end_object(&json);
    if (writer_flush(&draft))
        return draft.error;

    size_t size = (size_t)lseek(draft_fd, 0, SEEK_CUR);
    char *text = mmap(NULL, size, PROT_READ, MAP_SHARED, draft_fd, 0);

    if (text == MAP_FAILED)
        return -errno;

    bool fits = inert_size(text, size) <= part->limit || job.cuts == MAX_CUTS;

    if (fits)
        write_inert(out, text, size);
    munmap(text, size);
    return fits;
}

static int write_parts(struct html_report *html, int draft_fd, struct writer *out)
{
    const struct device_stats *devices[MAX_PAGE_DEVICES];
    struct part_job job = {html, .devices = devices,
                           .device_count = choose_devices(&html->report->block, devices)};

    for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
        int status = 0;

        write_literal(out, i ? ",\n\"" : "{\"");
        write_literal(out, parts[i].name);
        write_literal(out, "\":");
        for (job.cuts = 0; !status; job.cuts++)
            status = try_part(&parts[i], job, draft_fd, out);
        if (status < 0)
            return status;
    }
    write_char(out, '}');
    return 0;
}

/* Copies the markup up to its next placeholder, and returns what follows that. */
static const char *write_markup_until(struct writer *out, const char *markup,
                                      const char *placeholder)
{
    const char *found = strstr(markup, placeholder);

    write_bytes(out, markup, (size_t)(found - markup));
    return found + strlen(placeholder);
}

int html_report_write(struct html_report *html, struct writer *out, struct error *error)
{
    const char *markup = (const char *)page_markup;
    int draft_fd = memfd_create("iotrail-page", MFD_CLOEXEC);

    if (draft_fd < 0)
        return error_set(error, -errno, "cannot set memory aside for the page: %m");
    history_finish(html->history);
    ranking_sort(&html->ios.ranking);
    markup = write_markup_until(out, markup, "/* STYLES */");
    write_bytes(out, page_styles, page_styles_size);
    markup = write_markup_until(out, markup, "/* DATA */");

    int status = write_parts(html, draft_fd, out);

    close(draft_fd);
    if (status)
        return error_set(error, status, "cannot put the page together: %s", strerror(-status));
    markup = write_markup_until(out, markup, "/* SCRIPT */");
    write_bytes(out, page_script, page_script_size);
    write_bytes(out, markup, strlen(markup));
    return 0;
}
