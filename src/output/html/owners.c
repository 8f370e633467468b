/* The busiest processes and files, and when their data reached a device. */
#include "model/labels.h"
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

/* Steps that do not add up to the total would mislead, and are left out. */
static void write_direction(struct json *json, const char *key, uint64_t bytes, struct grid_row row)
{
    json_begin_object(json, key);
    json_unsigned(json, "bytes", bytes);
    if (grid_row_sum(row) == bytes) {
        json_begin_array(json, "steps");
        grid_row_write(json, row);
        json_end_array(json);
    } else {
        json_null(json, "steps");
    }
    json_end_object(json);
}

/* `grids` may be NULL. */
static void write_traffic(struct json *json, struct traffic traffic, const struct grid *grids,
                          uint32_t index)
{
    static const struct grid none[2];

    grids = grids ? grids : none;
    write_direction(json, "read", traffic.read_bytes, grid_find_row(&grids[0], index));
    write_direction(json, "write", traffic.write_bytes, grid_find_row(&grids[1], index));
}

static void write_process(struct json *json, const struct process_usage *usage,
                          const struct grid *grids)
{
    const struct process *process = usage->process;

    json_begin_object(json, NULL);
    json_observed(json, "pid", process->pid, process->pid);
    json_string(json, "comm", process->comm[0] ? process->comm : NULL);
    json_string(json, "cgroup", process->cgroup ? cgroup_label(process->cgroup) : NULL);
    json_string(json, "role", task_role(process, NULL));
    json_unsigned(json, "bios", usage->latency.count);
    json_observed(json, "max_ns", usage->latency.count, usage->latency.max);
    write_traffic(json, usage->traffic, grids, process->index);
    json_end_object(json);
}

/* A path that was removed and made again stands for all the files that had it. */
static void gather_namesakes(struct grid joined[2], const struct file_usage *usage,
                             const struct grid *grids)
{
    vec_for_each (index, &usage->joined)
        for (size_t writes = 0; writes < 2; writes++)
            grid_add_row(&joined[writes], usage->file->index,
                         grid_find_row(&grids[writes], *index));
}

static void write_file(const struct part_job *job, const struct file_usage *usage,
                       const struct grid *grids)
{
    const struct file *file = usage->file;
    struct json *json = job->json;
    struct grid joined[2] = {0};

    if (grids && usage->earlier_files) {
        gather_namesakes(joined, usage, grids);
        grids = joined;
    }
    json_begin_object(json, NULL);
    json_string(json, "path", usage->path);
    json_string(json, "container", file_container(file));
    json_observed(json, "inode", file->inode, file->inode);
    json_bool(json, "deleted", file->flags & FILE_DELETED);
    write_traffic(json, usage->traffic, grids, file->index);
    json_end_object(json);
    grid_free(&joined[0]);
    grid_free(&joined[1]);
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
        write_file(job, usage->files.records.items[i],
                   i < list.count_with_steps ? history->file_bytes : NULL);
    end_list(job->json);
    json_unsigned(job->json, "unowned_bytes",
                  usage->unowned.read_bytes + usage->unowned.write_bytes);
}
