/* Bytes by process, file and cgroup, and write amplification. */
#include "model/labels.h"
#include "output/format/terminal.h"
#include "output/report/page.h"

enum {
    BAR_WIDTH = 30,
};

// clang-format off
#define TRAFFIC_COLUMNS {"read_bytes", "READ", 9}, {"write_bytes", "WRITTEN", 9}
#define TRAFFIC_CELLS(traffic) \
    cell_number(CELL_SIZE, (traffic).read_bytes), cell_number(CELL_SIZE, (traffic).write_bytes)
// clang-format on

struct usage_listing {
    const char *key;
    const char *heading;
    const struct column *columns;
    size_t column_count;
    void (*write_row)(struct table *table, const void *record);
};

static void end_listing(const struct page *page, size_t hidden)
{
    page_end_table(page);
    if (hidden)
        print_line(page->out, "  and %s more, which --top shows", format_count(hidden).text);
}

static void write_listing(const struct page *page, const struct usage_listing *listing,
                          const struct by_index *table_of_records, size_t count)
{
    size_t shown = page->json ? count : MIN(count, page->top);
    struct table table;

    page_begin_table(page, &table, listing->key, count ? listing->heading : NULL, listing->columns,
                     listing->column_count);
    for (size_t i = 0; i < shown; i++)
        listing->write_row(&table, table_of_records->records.items[i]);
    end_listing(page, count - shown);
}

/* On a line of its own, as the row has no room left. */
static void print_role_and_home(struct writer *out, const struct process *process)
{
    const char *role = task_role(process, NULL);
    const char *home = cgroup_name(process->cgroup);

    if (role || home)
        print_line(out, "%10s%s%s%s%s", "", role ? role : "", role && home ? " " : "",
                   home ? "in " : "", home ? home : "");
}

static const struct column process_columns[] = {
    {"pid", "PID", 7},
    {"comm", "COMM", -15},
    {"role"},
    {"cgroup"},
    {"container"},
    {"cgroup_name"},
    TRAFFIC_COLUMNS,
    {"asked_read_bytes"},
    {"asked_write_bytes"},
    LATENCY_COLUMNS("latency.", "BIOS", NULL),
};

static void write_process(struct table *table, const void *record)
{
    const struct process_usage *usage = record;
    const struct cgroup *cgroup = usage->process->cgroup;
    bool made_calls = usage->asked.read_bytes || usage->asked.write_bytes;
    struct cell cells[ARRAY_SIZE(process_columns)] = {
        cell_id(usage->process->pid),
        cell_string(usage->process->comm),
        cell_string(task_role(usage->process, NULL)),
        cell_string(cgroup ? cgroup->path : NULL),
        cell_string(cgroup ? cgroup->container : NULL),
        cell_string(cgroup_name(cgroup)),
        TRAFFIC_CELLS(usage->traffic),
        cell_observed(CELL_SIZE, made_calls, usage->asked.read_bytes),
        cell_observed(CELL_SIZE, made_calls, usage->asked.write_bytes),
        LATENCY_CELLS(&usage->latency),
    };

    table_write_row(table, cells);
    if (table->format == FORMAT_TEXT)
        print_role_and_home(table->out, usage->process);
}

void section_processes(const struct page *page)
{
    static const struct usage_listing listing = {
        "processes", "Processes: their data that reached a device, and how long their bios took",
        process_columns, ARRAY_SIZE(process_columns), write_process};
    const struct by_index *processes = &page->report->usage.processes;
    const struct traffic *unowned = &page->report->usage.unowned;
    size_t count = processes->records.count;

    while (!page->json && count && process_usage_is_idle(processes->records.items[count - 1]))
        count--;
    write_listing(page, &listing, processes, count);
    if (page->json) {
        json_begin_object(page->json, "unowned");
        json_unsigned(page->json, "read_bytes", unowned->read_bytes);
        json_unsigned(page->json, "write_bytes", unowned->write_bytes);
        json_end_object(page->json);
    } else if (count && (unowned->read_bytes || unowned->write_bytes)) {
        print_line(page->out, "  The trace shows no owner for %s read and %s written.",
                   format_size(unowned->read_bytes).text, format_size(unowned->write_bytes).text);
    }
}

static void write_file_label(struct writer *out, const void *data)
{
    const struct file_usage *usage = data;
    const struct file *file = usage->file;

    if (usage->earlier_files)
        print(out, " %s (%s files)", usage->path, format_count(usage->earlier_files + 1).text);
    else if (usage->path)
        print(out, " %s%s", usage->path, file->flags & FILE_DELETED ? " (deleted)" : "");
    else if (file->inode)
        print(out, " (inode %llu)", (unsigned long long)file->inode);
    else
        print(out, " (a file without a name)");
    if (file_container(file))
        print(out, " in %s", file_container(file));
}

static const struct column file_columns[] = {
    {"path"},
    {"inode"},
    {"deleted"},
    {"container_name"},
    {"inodes"},
    TRAFFIC_COLUMNS,
    {NULL, " FILE", .write_text = write_file_label},
};

static void write_file(struct table *table, const void *record)
{
    const struct file_usage *usage = record;
    struct cell cells[ARRAY_SIZE(file_columns)] = {
        cell_string(usage->path),
        cell_id(usage->file->inode),
        cell_number(CELL_BOOL, usage->file->flags & FILE_DELETED),
        cell_string(file_container(usage->file)),
        cell_number(CELL_UNSIGNED, usage->earlier_files + 1),
        TRAFFIC_CELLS(usage->traffic),
        cell_nested(usage),
    };

    table_write_row(table, cells);
}

void section_files(const struct page *page)
{
    static const struct usage_listing listing = {
        "files", "Files, by their data that reached a device", file_columns,
        ARRAY_SIZE(file_columns), write_file};
    const struct by_index *files = &page->report->usage.files;

    write_listing(page, &listing, files, files->records.count);
}

void section_waited_files(const struct page *page)
{
    static const struct column columns[] = {
        {"path"},
        {"inode"},
        {"container_name"},
        {"waited_ns", "WAITED", 9},
        {"calls", "CALLS", 11},
        {"max_ns", "MAX", 9},
        {"slowest", "SLOWEST", 10},
        {NULL, " FILE", .write_text = write_file_label},
    };
    const struct usage *usage = &page->report->usage;
    size_t count = usage->waited_files.count;
    size_t shown = page->json ? count : MIN(count, page->top);
    struct table table;

    page_begin_table(page, &table, "waited_files",
                     count ? "Files, by the time of calls on them" : NULL, columns,
                     ARRAY_SIZE(columns));
    for (size_t i = 0; i < shown; i++) {
        const struct file_usage *file = usage->waited_files.items[i];
        struct cell cells[ARRAY_SIZE(columns)] = {
            cell_string(file->path),
            cell_id(file->file->inode),
            cell_string(file_container(file->file)),
            cell_number(CELL_DURATION, file->waited_ns),
            cell_number(CELL_COUNT, file->calls),
            cell_number(CELL_DURATION, file->slowest_ns),
            cell_id(file->slowest_id),
            cell_nested(file),
        };

        table_write_row(&table, cells);
    }
    end_listing(page, count - shown);
}

static void write_cgroup_label(struct writer *out, const void *data)
{
    const struct cgroup *cgroup = data;

    print(out, " %s", cgroup_label(cgroup));
    if (cgroup_name(cgroup) && cgroup->path)
        print(out, "  %s", cgroup->path);
}

static const struct column cgroup_columns[] = {
    {"path"}, {"container"},   {"name"},
    {"unit"}, {"runtime"},     {"container_name"},
    {"pod"},  TRAFFIC_COLUMNS, {NULL, " CGROUP", .write_text = write_cgroup_label},
};

static void write_cgroup(struct table *table, const void *record)
{
    const struct cgroup_usage *usage = record;
    const struct cgroup_names *names = &usage->cgroup->names;
    struct cell cells[ARRAY_SIZE(cgroup_columns)] = {
        cell_string(usage->cgroup->path),
        cell_string(usage->cgroup->container),
        cell_string(names->best),
        cell_string(names->unit),
        cell_string(names->runtime ? name_of(&container_runtime_names, names->runtime) : NULL),
        cell_string(names->container),
        cell_string(names->pod),
        TRAFFIC_CELLS(usage->traffic),
        cell_nested(usage->cgroup),
    };

    table_write_row(table, cells);
}

void section_cgroups(const struct page *page)
{
    static const struct usage_listing listing = {"cgroups", "Cgroups", cgroup_columns,
                                                 ARRAY_SIZE(cgroup_columns), write_cgroup};
    const struct by_index *cgroups = &page->report->usage.cgroups;

    write_listing(page, &listing, cgroups, cgroups->records.count);
}

static void print_written_part(struct writer *out, const char *label, uint64_t bytes,
                               uint64_t total)
{
    if (!bytes)
        return;
    print(out, "    %-14s %9s %4s  ", label, format_size(bytes).text,
          format_share(ratio(bytes, total)).text);
    print_bar(out, STYLE_DEVICE, ratio(bytes, total), BAR_WIDTH);
    write_char(out, '\n');
}

void section_amplification_text(const struct page *page)
{
    const struct amplification *written = &page->report->usage.amplification;
    struct writer *out = page->out;

    /* Another tool's trace can tell neither what was asked for nor what the writes were. */
    if (!written->asked_bytes && written->other_bytes == written->disk_bytes)
        return;
    print_heading(out, "Write amplification");
    if (written->asked_bytes)
        print_line(out, "  %-16s %9s", "asked for", format_size(written->asked_bytes).text);
    if (written->asked_bytes && written->unasked_bytes)
        print_line(out, "  %-16s %9s  mapped, dirtied earlier, or by processes not selected",
                   "other data", format_size(written->unasked_bytes).text);
    print(out, "  %-16s %9s", "on the disks", format_size(written->disk_bytes).text);
    if (written->asked_bytes && written->has_data)
        print(out, "  %.2f times as much", amplification_factor(written));
    else if (written->asked_bytes)
        print(out, "  with none of that data");
    write_char(out, '\n');
    print_written_part(out, "data", written->data_bytes, written->disk_bytes);
    print_written_part(out, "journal", written->journal_bytes, written->disk_bytes);
    print_written_part(out, "metadata", written->metadata_bytes, written->disk_bytes);
    print_written_part(out, "RAID copies", written->copy_bytes, written->disk_bytes);
    print_written_part(out, "other", written->other_bytes, written->disk_bytes);
}

void section_amplification_json(const struct page *page)
{
    const struct amplification *written = &page->report->usage.amplification;
    struct json *json = page->json;

    json_begin_object(json, "amplification");
    json_observed(json, "asked_bytes", page->report->calls.count || written->asked_bytes,
                  written->asked_bytes);
    json_unsigned(json, "unasked_bytes", written->unasked_bytes);
    json_unsigned(json, "disk_bytes", written->disk_bytes);
    json_unsigned(json, "data_bytes", written->data_bytes);
    json_unsigned(json, "journal_bytes", written->journal_bytes);
    json_unsigned(json, "metadata_bytes", written->metadata_bytes);
    json_unsigned(json, "copy_bytes", written->copy_bytes);
    json_unsigned(json, "other_bytes", written->other_bytes);
    json_real(json, "factor", amplification_factor(written));
    json_end_object(json);
}
