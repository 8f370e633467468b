#include "cli/watch/saving.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/units.h"
#include "cli/run/output_file.h"
#include "store/bounded/series.h"

#define NAME_FORMAT "stall-%Y%m%dT%H%M%SZ.data"
#define NAME_PATTERN "stall-????????T??????Z.data"
#define LARGEST_TRACE_BYTES (64 * MIB)

enum {
    FEWEST_TRACES = 4 /* that fit the budget */
};

static int spawn_recorder(const struct saving *saving, int trace, int log, pid_t *pid)
{
    uint64_t bytes = MAX(MIN(saving->budget_bytes / FEWEST_TRACES, LARGEST_TRACE_BYTES),
                         (uint64_t)SERIES_MIN_BYTES);
    char *size = xasprintf("--max-size=%" PRIu64, bytes);
    char *duration = xasprintf("-w%" PRIu64 "ns", saving->duration_ns);
    const char *const fixed[] = {"iotrail", "record", "-o-", size, duration};
    posix_spawn_file_actions_t actions;
    word_list words = {0};

    for (size_t i = 0; i < ARRAY_SIZE(fixed); i++)
        vec_push(&words, fixed[i]);
    vec_for_each (device, saving->devices) {
        vec_push(&words, "-d");
        vec_push(&words, *device);
    }
    vec_for_each (note, &saving->notes) {
        vec_push(&words, "--note");
        vec_push(&words, *note);
    }
    vec_push(&words, NULL);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, trace, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, log, STDERR_FILENO);

    int code = posix_spawn(pid, "/proc/self/exe", &actions, NULL, (char **)words.items, environ);

    posix_spawn_file_actions_destroy(&actions);
    vec_free(&words);
    free(size);
    free(duration);
    return -code;
}

static int explain_failure(struct saving *saving, int log)
{
    char text[sizeof(saving->error.text)] = "";
    off_t end = lseek(log, 0, SEEK_END);
    ssize_t size = pread(log, text, sizeof(text) - 1, end - MIN(end, (off_t)sizeof(text) - 1));

    if (size > 0)
        text[size - 1] = '\0';

    const char *last_line = strrchr(text, '\n');

    return error_set(&saving->error, -EIO, "the recorder failed: %s",
                     last_line ? last_line + 1 : text);
}

static uint64_t ns_of(struct timeval time)
{
    return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_usec * NS_PER_US;
}

static int record(struct saving *saving, int trace, int log)
{
    struct rusage usage = {0};
    siginfo_t ended;
    pid_t pid;
    int status = spawn_recorder(saving, trace, log, &pid);

    if (status)
        return error_set(&saving->error, status, "cannot start the recorder: %s",
                         strerror(-status));
    saving->recorder = pid;
    /* It is reaped only once saving_hurry() can no longer take its pid. */
    waitid(P_PID, (id_t)pid, &ended, WEXITED | WNOWAIT);
    saving->recorder = 0;
    wait4(pid, &status, 0, &usage);
    saving->cpu_ns = ns_of(usage.ru_utime) + ns_of(usage.ru_stime);
    saving->bytes = (uint64_t)lseek(trace, 0, SEEK_END);
    return status ? explain_failure(saving, log) : 0;
}

static int copy_out(struct saving *saving, int trace)
{
    struct output_file file;
    int status = output_file_create(&file, saving->path, &saving->error);

    for (off_t done = 0; !status && (uint64_t)done < saving->bytes;) {
        if (sendfile(file.fd, trace, &done, saving->bytes - (uint64_t)done) <= 0) {
            status = error_set(&saving->error, -EIO, "cannot write '%s': %m", saving->path);
            output_file_abandon(&file);
        }
    }
    return status ? status : output_file_close(&file, &saving->error);
}

static int is_saved_trace(const struct dirent *entry)
{
    return fnmatch(NAME_PATTERN, entry->d_name, 0) == 0;
}

/* Names sort by time. The newest always stays. */
static void remove_surplus(struct saving *saving)
{
    struct dirent **entries = NULL;
    int count = scandir(saving->folder, &entries, is_saved_trace, alphasort);
    uint64_t bytes = 0;

    for (int i = count; i-- > 0; free(entries[i])) {
        char *path = xasprintf("%s/%s", saving->folder, entries[i]->d_name);
        struct stat found;

        bytes += lstat(path, &found) == 0 ? (uint64_t)found.st_size : 0;
        if (bytes > saving->budget_bytes && strcmp(path, saving->path) != 0)
            saving->removed += unlink(path) == 0;
        free(path);
    }
    free(entries);
}

static void *save(void *context)
{
    struct saving *saving = context;
    int trace = memfd_create("trace", MFD_CLOEXEC);
    int log = memfd_create("log", MFD_CLOEXEC);

    if (trace < 0 || log < 0)
        saving->status = error_set(&saving->error, -errno, "cannot make a file in memory: %m");
    else if (!(saving->status = record(saving, trace, log)) &&
             !(saving->status = copy_out(saving, trace)))
        remove_surplus(saving);
    close(trace);
    close(log);
    saving->is_done = true;
    return NULL;
}

int saving_start(struct saving *saving, struct error *error)
{
    time_t now = time(NULL);
    struct tm utc;
    char name[sizeof(NAME_PATTERN)];

    strftime(name, sizeof(name), NAME_FORMAT, gmtime_r(&now, &utc));
    snprintf(saving->path, sizeof(saving->path), "%s/%s", saving->folder, name);

    int code = pthread_create(&saving->thread, NULL, save, saving);

    if (code)
        return error_set(error, -code, "cannot start a thread: %s", strerror(code));
    pthread_detach(saving->thread);
    return 0;
}

void saving_hurry(struct saving *saving)
{
    pid_t pid = saving->recorder;

    if (pid)
        kill(pid, SIGTERM);
}

void saving_free(struct saving *saving)
{
    vec_for_each (note, &saving->notes)
        free(*note);
    vec_free(&saving->notes);
    free(saving);
}
