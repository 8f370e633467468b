#include "output/format/fields/io_rows.h"

#include "model/labels.h"
#include "output/format/escape.h"
#include "select/io_timing.h"
#include "wording/phrases.h"

enum {
    ID,
    TIME,
    INSERT,
    ISSUE,
    COMPLETE,
    DEVICE,
    OP,
    SECTOR,
    BYTES,
    QUEUE_TIME,
    DEVICE_TIME,
    TOTAL_TIME,
    ERROR,
    KIND,
    FLAGS,
    REQUEUES,
    PARTITION,
    PARTITION_SECTOR,
    SUBMITTER_PID,
    SUBMITTER_COMM,
    OWNERS,
    CALLS,
    PARENTS,
    COMPLETION,
    INFERRED,
    FAILED_OVER,
    SUMMARY,
    COLUMN_COUNT
};

struct io_row {
    const struct io *io;
    const struct io_links *links;
};

static void write_owner(struct json *json, const struct owner *owner)
{
    const struct process *process = owner->process;
    const struct cgroup *cgroup = owner->cgroup;
    const struct file *file = owner->file;

    json_begin_object(json, NULL);
    json_observed(json, "pid", process && process->pid, process ? process->pid : 0);
    json_string(json, "comm", process && process->comm[0] ? process->comm : NULL);
    json_string(json, "cgroup", cgroup ? cgroup->path : NULL);
    json_string(json, "container", cgroup && cgroup->container[0] ? cgroup->container : NULL);
    json_string(json, "cgroup_name", cgroup_name(cgroup));
    json_string(json, "role", process ? task_role(process, NULL) : NULL);
    json_string(json, "path", owner->path);
    json_observed(json, "inode", file && file->inode, file ? file->inode : 0);
    json_observed(json, "offset", owner->offset != NO_OFFSET, owner->offset);
    json_unsigned(json, "bytes", owner->bytes);
    json_end_object(json);
}

static void write_owners(struct json *json, const char *key, const void *data)
{
    const struct io_links *links = data;

    json_begin_array(json, key);
    vec_for_each (owner, &links->owners)
        write_owner(json, owner);
    json_end_array(json);
}

static void write_calls(struct json *json, const char *key, const void *data)
{
    const struct io_links *links = data;

    json_ids(json, key, links->calls.items, links->calls.count);
}

static void write_parents(struct json *json, const char *key, const void *data)
{
    const struct io_links *links = data;

    json_ids(json, key, links->parents.items, links->parents.count);
}

static void write_flags(struct json *json, const char *key, const void *data)
{
    const struct io *io = data;

    json_flags(json, key, &block_flag_names, io->flags & (BLOCK_MORE - 1));
}

static void write_mishaps(struct writer *out, const struct io *io)
{
    if (io->completion != COMPLETION_DONE) {
        write_literal(out, " [");
        write_literal(out, name_of(&completion_names, io->completion));
        write_char(out, ']');
    }
    if (io->error) {
        write_literal(out, " [");
        write_literal(out, error_name(io->error).text);
        write_char(out, ']');
    }
    if (io->requeues)
        write_literal(out, " [requeued]");
    if (io->failed_over)
        write_literal(out, " [failed over]");
}

/* Text has room for one name: the first owner's, which is the submitter's only as a last resort. */
static void write_summary(struct writer *out, const void *data)
{
    const struct io_row *row = data;
    const struct io *io = row->io;
    const struct owner *owner = row->links->owners.count ? row->links->owners.items : NULL;
    const struct process *process = owner ? owner->process : NULL;

    if (!process && io->submitter)
        process = io->submitter->process;
    write_name(out, process && process->comm[0] ? process->comm : "-");
    if (process && process->pid) {
        write_char(out, '(');
        write_unsigned(out, process->pid);
        write_char(out, ')');
    }
    if (owner && owner->path) {
        write_char(out, ' ');
        write_name(out, owner->path);
    }
    if (row->links->owners.count > 1) {
        write_literal(out, " +");
        write_unsigned(out, row->links->owners.count - 1);
    }
    write_mishaps(out, io);
}

static const struct column columns[COLUMN_COUNT] = {
    [ID] = {"id"},
    [TIME] = {"time_ns", "TIME", 12},
    [INSERT] = {"insert_ns"},
    [ISSUE] = {"issue_ns"},
    [COMPLETE] = {"complete_ns"},
    [DEVICE] = {"device", "DEVICE", -7},
    [OP] = {"op", "OP", -5},
    [SECTOR] = {"sector", "SECTOR", 10},
    [BYTES] = {"bytes", "BYTES", 7},
    [QUEUE_TIME] = {"queue_ns", "QUEUE_MS", 8},
    [DEVICE_TIME] = {"device_ns", "DEV_MS", 8},
    [TOTAL_TIME] = {"total_ns", "TOTAL_MS", 8},
    [ERROR] = {"error"},
    [KIND] = {"kind", "KIND", -9},
    [FLAGS] = {"flags", .write_json = write_flags},
    [REQUEUES] = {"requeues"},
    [PARTITION] = {"partition.name"},
    [PARTITION_SECTOR] = {"partition.sector"},
    [SUBMITTER_PID] = {"submitter.pid"},
    [SUBMITTER_COMM] = {"submitter.comm"},
    [OWNERS] = {"owners", .write_json = write_owners},
    [CALLS] = {"calls", .write_json = write_calls},
    [PARENTS] = {"parents", .write_json = write_parents},
    [COMPLETION] = {"completion"},
    [INFERRED] = {"inferred"},
    [FAILED_OVER] = {"failed_over"},
    [SUMMARY] = {NULL, "OWNER", .write_text = write_summary},
};

void io_table_init(struct table *table, struct writer *out, enum table_format format)
{
    table_init(table, out, format, columns, COLUMN_COUNT);
}

static void fill_place(struct cell *cells, const struct io *io)
{
    bool has_sector = io->sector != NO_SECTOR;
    const struct device *part =
        has_sector && io->bytes ? device_at_sector(io->device, io->sector) : io->device;

    cells[DEVICE] = cell_string(io->device->name);
    cells[SECTOR] = cell_observed(CELL_UNSIGNED, has_sector, io->sector);
    cells[PARTITION] = cell_string(part != io->device ? part->name : NULL);
    cells[PARTITION_SECTOR] =
        cell_observed(CELL_UNSIGNED, part != io->device, io->sector - part->start);
}

void io_table_write(struct table *table, const struct io *io, const struct io_links *links,
                    uint64_t now_ns)
{
    const struct thread *submitter = io->submitter;
    struct io_timing timing = io_timing(io, now_ns);
    struct io_row row = {io, links};
    struct cell cells[COLUMN_COUNT] = {
        [ID] = cell_number(CELL_UNSIGNED, io->id),
        [TIME] = cell_time(CELL_MOMENT, io->queue_ns),
        [INSERT] = cell_time(CELL_MOMENT, io->insert_ns),
        [ISSUE] = cell_time(CELL_MOMENT, io->issue_ns),
        [COMPLETE] = cell_time(CELL_MOMENT, io->complete_ns),
        [OP] = cell_string(name_of(&block_op_names, io->op)),
        [BYTES] = cell_number(CELL_UNSIGNED, io->bytes),
        [QUEUE_TIME] = cell_time(CELL_MILLISECONDS, timing.queue_ns),
        [DEVICE_TIME] = cell_time(CELL_MILLISECONDS, timing.device_ns),
        [TOTAL_TIME] = cell_time(CELL_MILLISECONDS, timing.total_ns),
        [ERROR] = cell_observed(CELL_SIGNED, io->complete_ns != NO_TIME, (uint64_t)io->error),
        [KIND] = cell_string(name_of(&io_content_names, io->content)),
        [FLAGS] = cell_nested(io),
        [REQUEUES] = cell_number(CELL_UNSIGNED, io->requeues),
        [SUBMITTER_PID] = cell_id(submitter ? submitter->process->pid : 0),
        [SUBMITTER_COMM] = cell_string(submitter ? submitter->comm : NULL),
        [OWNERS] = cell_nested(links),
        [CALLS] = cell_nested(links),
        [PARENTS] = cell_nested(links),
        [COMPLETION] = cell_string(name_of(&completion_names, io->completion)),
        [INFERRED] = cell_number(CELL_BOOL, io->inferred),
        [FAILED_OVER] = cell_number(CELL_BOOL, io->failed_over),
        [SUMMARY] = cell_nested(&row),
    };

    fill_place(cells, io);
    /* Text has one moment to a line, so a trace without queue events shows the next best. */
    if (table->format == FORMAT_TEXT)
        cells[TIME] = cell_time(CELL_MOMENT, io_first_seen_ns(io));
    table_write_row(table, cells);
}
