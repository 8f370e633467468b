/* The busiest processes and files, and when their data reached a device. */
#include "output/html/parts.h"

struct owner_list {
    size_t count;
    size_t count_with_steps;
};

/* The lesser owners' steps are the first to go. Long names may leave no room even for the rows. */
static struct owner_list begin_list(const struct part_job *job, const char *key,
                                    const struct by_index *owners)
{
    enum {
        CUTS_OF_STEPS_ALONE = 4
    };
    size_t count = MIN(owners->records.count, job->html->top);

    json_begin_object(job->json, key);
    json_unsigned(job->json, "count", owners->records.count);
    json_begin_array(job->json, "rows");
    return (struct owner_list){
        count >> (MAX(job->cuts, CUTS_OF_STEPS_ALONE) - CUTS_OF_STEPS_ALONE),
        count >> job->cuts,
    };
}

static void end_list(struct json *json)
{
    json_end_array(json);
    json_end_object(json);
}

/* `grids` may be NULL. Steps that do not add up to the total would mislead, and are left out. */
static void write_traffic(struct json *json, struct traffic traffic, const struct grid *grids,
                          uint32_t index)
{
    const uint64_t totals[] = {traffic.read_bytes, traffic.write_bytes};

    for (size_t writes = 0; writes < ARRAY_SIZE(totals); writes++) {
        struct grid_row row = grids ? grid_find_row(&grids[writes], index) : (struct grid_row){0};

        json_begin_object(json, name_of(&activity_names, writes));
        json_unsigned(json, "bytes", totals[writes]);
        if (row.sum == totals[writes]) {
            json_begin_array(json, "steps");
            grid_row_write(json, row);
            json_end_array(json);
        } else {
            json_null(json, "steps");
        }
        json_end_object(json);
    }
}

static void write_process(struct json *json, const struct process_usage *usage,
                          const struct grid *grids)
{
    const struct process *process = usage->process;

    json_begin_object(json, NULL);
    json_observed(json, "pid", process->pid, process->pid);
    json_string(json, "comm", process->comm[0] ? process->comm : NULL);
    json_string(json, "cgroup", process->cgroup ? process->cgroup->path : NULL);
    write_traffic(json, usage->traffic, grids, process->index);
    json_end_object(json);
}

static void write_file(struct json *json, const struct file_usage *usage, const struct grid *grids)
{
    const struct file *file = usage->file;

    json_begin_object(json, NULL);
    json_string(json, "path", file->path);
    json_observed(json, "inode", file->inode, file->inode);
    json_bool(json, "deleted", file->flags & FILE_DELETED);
    write_traffic(json, usage->traffic, grids, file->index);
    json_end_object(json);
}

void part_owners(const struct part_job *job)
{
    const struct usage *usage = &job->html->report->usage;
    const struct history *history = job->html->history;
    struct owner_list list = begin_list(job, "processes", &usage->processes);

    for (size_t i = 0; i < list.count; i++)
        write_process(job->json, usage->processes.records.items[i],
                      i < list.count_with_steps ? history->process_bytes : NULL);
    end_list(job->json);
    list = begin_list(job, "files", &usage->files);
    for (size_t i = 0; i < list.count; i++)
        write_file(job->json, usage->files.records.items[i],
                   i < list.count_with_steps ? history->file_bytes : NULL);
    end_list(job->json);
    json_unsigned(job->json, "unowned_bytes",
                  usage->unowned.read_bytes + usage->unowned.write_bytes);
}
