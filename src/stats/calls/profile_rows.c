#include "stats/calls/profile_rows.h"

#include "model/labels.h"

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static struct blob directory_of(const char *path)
{
    const char *slash = path ? strrchr(path, '/') : NULL;

    return slash ? (struct blob){path, (uint32_t)MAX(slash - path, 1)} : (struct blob){0};
}

static struct profile_row row_of(const struct profile_group *group, const struct profile_cell *cell,
                                 unsigned keys)
{
    const struct process *process = group->thread ? group->thread->process : NULL;
    const char *path = group->path;
    bool by_id = keys & (KEY_BIT(KEY_PID) | KEY_BIT(KEY_TID));
    bool by_call = keys & ~KEYS_DEFAULT & ~KEY_BIT(KEY_DEVICE) & ~KEY_BIT(KEY_CALL);
    struct profile_row row = {cell->reason,
                              cell->culprit,
                              .device = cell->device,
                              .calls = cell->calls,
                              .total_ns = cell->total_ns,
                              .examples = cell->examples};

    row.others =
        cell->other_culprits || (by_call && group->others) || (by_id && group->whole_application);
    if (process && (by_id || (keys & KEY_BIT(KEY_COMM))))
        row.comm = keys & KEY_BIT(KEY_TID) && !row.others ? group->thread->comm : process->comm;
    if (process && by_id && !group->whole_application) {
        row.pid = process->pid;
        row.role = task_role(process, keys & KEY_BIT(KEY_TID) ? group->thread : NULL);
        row.tid = keys & KEY_BIT(KEY_TID) ? group->thread->tid : 0;
    }
    if (process && (keys & KEY_BIT(KEY_CGROUP)))
        row.cgroup = process->cgroup;
    if (keys & KEY_BIT(KEY_PATH))
        row.path = path;
    if (keys & KEY_BIT(KEY_DIR))
        row.dir = directory_of(path);
    if (keys & KEY_BIT(KEY_CALL))
        row.call_type = group->call_type;
    return row;
}

static int compare_texts(const char *a, const char *b)
{
    return a == b ? 0 : strcmp(a ? a : "", b ? b : "");
}

static int compare_keys(const void *a, const void *b)
{
    const struct profile_row *left = a;
    const struct profile_row *right = b;
    const int orders[] = {
        compare_texts(left->reason ? left->reason->id : NULL,
                      right->reason ? right->reason->id : NULL),
        compare_texts(culprit_kind(&left->culprit), culprit_kind(&right->culprit)),
        compare_texts(culprit_name(&left->culprit), culprit_name(&right->culprit)),
        ORDER(culprit_pid(&left->culprit), culprit_pid(&right->culprit)),
        compare_texts(left->device ? left->device->name : NULL,
                      right->device ? right->device->name : NULL),
        compare_texts(left->comm, right->comm),
        ORDER(left->pid, right->pid),
        ORDER(left->tid, right->tid),
        compare_texts(left->cgroup ? left->cgroup->path : NULL,
                      right->cgroup ? right->cgroup->path : NULL),
        compare_texts(left->path, right->path),
        ORDER(left->dir.size, right->dir.size),
        left->dir.size && left->dir.size == right->dir.size
            ? memcmp(left->dir.data, right->dir.data, left->dir.size)
            : 0,
        ORDER(left->call_type, right->call_type),
        ORDER(left->others, right->others),
    };

    for (size_t i = 0; i < ARRAY_SIZE(orders); i++)
        if (orders[i])
            return orders[i];
    return 0;
}

static int compare_times(const void *a, const void *b)
{
    int order =
        ORDER(((const struct profile_row *)b)->total_ns, ((const struct profile_row *)a)->total_ns);

    return order ? order : compare_keys(a, b);
}

/* As compare_keys(), but a process goes by its role and cgroup instead of its pid. */
static int compare_kin(const void *a, const void *b)
{
    struct profile_row left = *(const struct profile_row *)a;
    struct profile_row right = *(const struct profile_row *)b;
    const struct process *first = left.culprit.process;
    const struct process *second = right.culprit.process;

    if (!first || !second)
        return first || second ? ORDER(!first, !second) : compare_keys(a, b);

    const int orders[] = {
        strcmp(first->comm, second->comm),
        strcmp(first->title, second->title),
        compare_texts(first->cgroup ? first->cgroup->path : NULL,
                      second->cgroup ? second->cgroup->path : NULL),
    };

    for (size_t i = 0; i < ARRAY_SIZE(orders); i++)
        if (orders[i])
            return orders[i];
    left.culprit = right.culprit;
    return compare_keys(&left, &right);
}

static void merge_equal_rows(struct profile_rows *result,
                             int (*compare)(const void *, const void *))
{
    struct profile_row *last = NULL;

    vec_sort(&result->rows, compare);
    vec_for_each (row, &result->rows) {
        if (!last || compare(last, row)) {
            last = last ? last + 1 : row;
            *last = *row;
            continue;
        }
        last->more_culprits += culprit_pid(&last->culprit) != culprit_pid(&row->culprit);
        last->calls += row->calls;
        last->total_ns += row->total_ns;
        last->tail_ns += row->tail_ns;
        last->typical_ns += row->typical_ns;
        example_calls_merge(&last->examples, &row->examples);
    }
    result->rows.count = last ? (size_t)(last - result->rows.items) + 1 : 0;
    vec_sort(&result->rows, compare_times);
}

struct profile_rows profile_rows(const struct profile *profile, unsigned keys)
{
    struct profile_rows result = {keys, profile->total_ns};
    uint64_t p99_ns[CALL_TYPE_COUNT];
    uint64_t past_median_ns[CALL_TYPE_COUNT];

    for (unsigned type = 0; type < CALL_TYPE_COUNT; type++) {
        p99_ns[type] = histogram_percentile(&profile->latency[type], 99);
        past_median_ns[type] =
            histogram_step_end(histogram_percentile(&profile->latency[type], 50));
    }
    vec_for_each (group, &profile->groups) {
        vec_for_each (cell, &(*group)->cells) {
            struct profile_row row = row_of(*group, cell, keys);

            row.tail_ns =
                profile_cell_time_above(profile, *group, cell, p99_ns[(*group)->call_type]);
            row.typical_ns =
                cell->total_ns -
                profile_cell_time_above(profile, *group, cell, past_median_ns[(*group)->call_type]);
            result.tail_ns += row.tail_ns;
            vec_push(&result.rows, row);
        }
    }
    merge_equal_rows(&result, compare_keys);
    return result;
}

void profile_rows_join_culprits(struct profile_rows *rows)
{
    merge_equal_rows(rows, compare_kin);
}
