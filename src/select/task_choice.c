#include "select/task_choice.h"

enum {
    MAX_ANCESTORS = 256 /* a damaged trace may make a process its own ancestor */
};

static bool has_pid(const struct task_options *options, uint32_t pid)
{
    for (size_t i = 0; i < options->pid_count; i++)
        if ((uint32_t)options->pids[i] == pid)
            return true;
    return false;
}

/* The kernel cuts a command's name short. */
static bool has_comm(const struct task_options *options, const char *comm)
{
    for (size_t i = 0; i < options->comm_count; i++)
        if (strncmp(options->comms[i], comm, COMM_SIZE - 1) == 0)
            return true;
    return false;
}

static bool cgroup_is_within(const char *path, const char *wanted)
{
    static const char mount_point[] = "/sys/fs/cgroup";

    if (strncmp(wanted, mount_point, strlen(mount_point)) == 0)
        wanted += strlen(mount_point);
    wanted += strspn(wanted, "/");
    path += strspn(path, "/");

    size_t length = strlen(wanted);

    while (length && wanted[length - 1] == '/')
        length--;
    return !length ||
           (strncmp(path, wanted, length) == 0 && (!path[length] || path[length] == '/'));
}

static bool has_cgroup(const struct task_options *options, const struct cgroup *cgroup)
{
    for (size_t i = 0; i < options->cgroup_count && cgroup && cgroup->path; i++)
        if (cgroup_is_within(cgroup->path, options->cgroups[i]))
            return true;
    return !options->cgroup_count;
}

static bool has_container(const struct task_options *options, const struct cgroup *cgroup)
{
    for (size_t i = 0; i < options->container_count && cgroup; i++)
        if (cgroup_names_match(&cgroup->names, options->containers[i]))
            return true;
    return !options->container_count;
}

bool task_is_chosen(const struct task_options *options, const struct thread *thread,
                    const struct process *process, const struct cgroup *cgroup)
{
    if (!cgroup && process)
        cgroup = process->cgroup;
    if (!has_cgroup(options, cgroup) || !has_container(options, cgroup))
        return false;

    bool pid_found = !options->pid_count || (thread && has_pid(options, thread->tid));
    bool comm_found = !options->comm_count || (thread && has_comm(options, thread->comm));

    for (unsigned depth = 0; process && depth < MAX_ANCESTORS && !(pid_found && comm_found);
         depth++, process = process->parent) {
        pid_found = pid_found || has_pid(options, process->pid);
        comm_found = comm_found || has_comm(options, process->comm);
    }
    return pid_found && comm_found;
}
