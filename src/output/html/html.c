#include "output/html/html.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "output/html/assets.h"
#include "output/html/parts.h"

enum {
    SLOWEST_KEPT = 1000,
    MAX_CUTS = 10,
    KB = 1000,
};

static void part_selection(const struct part_job *job)
{
    json_string(job->json, "words", job->html->selection_words);
    json_bool(job->json, "all_processes",
              selection_has_all_threads(job->html->report->scope.selection));
}

/* With the script and styles, the limits add up to less than 5 MB. */
static const struct page_part {
    const char *name;
    void (*write)(const struct part_job *job);
    off_t limit;
} parts[] = {
    {"summary", part_summary, 400 * KB},  {"selection", part_selection, 50 * KB},
    {"history", part_history, 1500 * KB}, {"offsets", part_offsets, 700 * KB},
    {"owners", part_owners, 400 * KB},    {"profile", part_profile, 100 * KB},
    {"flames", part_flames, 400 * KB},    {"slowest", part_slowest, 1200 * KB},
};

void html_report_observe(struct html_report *html, struct report *report)
{
    struct slowest_options options = {report->scope.selection, SLOWEST_KEPT, .with_peers = true};

    html->report = report;
    html->history = history_new(&report->usage);
    html->slowest = slowest_new(report->scope.model, &options);
    slow_ios_observe(&html->ios, report->scope, SLOWEST_KEPT, 0);
    examples_observe(&html->examples, &report->profile);
    flames_observe(&html->flames, &report->profile, false);
}

void html_report_free(struct html_report *html)
{
    history_free(html->history);
    slowest_free(html->slowest);
    ranking_free(&html->ios.ranking);
    examples_free(&html->examples);
    flames_free(&html->flames);
    vec_free(&html->profile_rows.rows);
}

static uint64_t io_count(const struct device_stats *device)
{
    return device_stats_total(device).completed.count + device->pending.count;
}

static bool is_troubled(const struct device_stats *device)
{
    return device->failed.count || device->pending.age_ns >= STUCK_NS;
}

/* The busiest, and first those on which something failed or is still pending. */
static size_t choose_devices(const struct block_stats *stats, const struct device_stats **chosen)
{
    struct ranking ranking = {MAX_PAGE_DEVICES, sizeof(size_t)};
    bool *is_chosen = xcalloc(stats->devices.records.count, sizeof(bool));
    size_t count = 0;

    for (size_t i = 0; i < stats->devices.records.count; i++) {
        const struct device_stats *device = stats->devices.records.items[i];
        uint64_t key = (uint64_t)is_troubled(device) << 63 | io_count(device);

        if (ranking_admits(&ranking, key))
            *(size_t *)ranking_insert(&ranking, key) = i;
    }
    vec_for_each (rank, &ranking.ranks)
        is_chosen[*(size_t *)rank->item] = true;
    for (size_t i = 0; i < stats->devices.records.count; i++)
        if (is_chosen[i])
            chosen[count++] = stats->devices.records.items[i];
    ranking_free(&ranking);
    free(is_chosen);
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
    flames_finish(&html->flames);
    html->profile_rows = profile_rows(&html->report->profile, KEYS_DEFAULT);
    markup = write_markup_until(out, markup, "/* STYLES */");
    write_page_styles(out);
    markup = write_markup_until(out, markup, "/* DATA */");

    int status = write_parts(html, draft_fd, out);

    close(draft_fd);
    if (status)
        return error_set(error, status, "cannot put the page together: %s", strerror(-status));
    markup = write_markup_until(out, markup, "/* SCRIPT */");
    write_page_script(out);
    write_bytes(out, markup, strlen(markup));
    return 0;
}
