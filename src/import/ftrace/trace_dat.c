#include "import/ftrace/trace_dat.h"

#include <errno.h>

#ifndef HAVE_LIBTRACEEVENT

int trace_dat_as_text(struct stream *file, struct stream **text UNUSED, struct error *error)
{
    stream_close(file);
    return error_set(error, -ENOTSUP,
                     "this iotrail was built without libtraceevent; give it the text of "
                     "`trace-cmd report`, or build it with -Dtrace_dat=enabled");
}

#else

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <unistd.h>

#include "base/io/temporary.h"
#include "base/units.h"
#include "import/ftrace/dat_records.h"
#include "import/input/producer.h"

enum {
    STALL_SECONDS = 3, /* of CPU time, in which a sound file yields many records */
    RECORDS_PER_RESET = 4096,
    BUFFER_BYTES = 64 * KIB,
    TRACE_FLAG_INTERRUPT = 0x58, /* hard, soft or non-maskable */
};

struct printer {
    FILE *out;
    struct tep_handle *tep;
    uint64_t records;
};

static void reset_watchdog(void)
{
    struct itimerval limit = {.it_value.tv_sec = STALL_SECONDS};

    setitimer(ITIMER_PROF, &limit, NULL);
}

static void print_array(FILE *out, const struct tep_format_field *field, const char *data, int size)
{
    /* The kernel declares commands as unsigned bytes, and text as plain characters. */
    if (strstr(field->type, "char") && !strstr(field->type, "unsigned")) {
        for (int i = 0; i < size && data[i]; i++)
            fputc_unlocked(data[i] == '\n' || data[i] == '\r' ? ' ' : data[i], out);
        return;
    }
    fputs_unlocked("ARRAY[", out);
    for (int i = 0; i < size; i++)
        fprintf(out, i ? ", %02x" : "%02x", (uint8_t)data[i]);
    fputc_unlocked(']', out);
}

static void print_field(FILE *out, struct tep_format_field *field, struct tep_record *record)
{
    unsigned unused_bits = 64 - 8 * (unsigned)field->size;
    unsigned long long value;
    int size;
    const char *data = tep_get_field_raw(NULL, field->event, field->name, record, &size, 0);

    if (!data || size < 0 || data + size > (const char *)record->data + record->size)
        return;
    fprintf(out, " %s=", field->name);
    if (field->flags & (TEP_FIELD_IS_ARRAY | TEP_FIELD_IS_DYNAMIC))
        print_array(out, field, data, size);
    else if (tep_read_number_field(field, record->data, &value) != 0)
        return;
    else if (field->flags & TEP_FIELD_IS_SIGNED)
        fprintf(out, "%lld", (long long)(value << unused_bits) >> unused_bits);
    else
        fprintf(out, "%llu", value);
}

static void print_stack(FILE *out, struct tep_event *event, struct tep_record *record)
{
    const struct tep_format_field *callers = tep_find_field(event, "caller");
    int width = tep_get_long_size(event->tep);

    fputs_unlocked(" <stack trace>", out);
    for (int at = callers ? callers->offset : record->size; width > 0 && at + width <= record->size;
         at += width) {
        const char *function = tep_find_function(
            event->tep, tep_read_number(event->tep, (const char *)record->data + at, width));

        if (function)
            fprintf(out, "\n=> %s", function);
    }
}

static bool is_wanted(const struct tep_event *event)
{
    static const char *const systems[] = {"block", "scsi",     "nvme",
                                          "sched", "syscalls", "raw_syscalls"};

    for (size_t i = 0; i < ARRAY_SIZE(systems); i++)
        if (event->system && strcmp(event->system, systems[i]) == 0)
            return true;
    return false;
}

static bool print_record(void *context, struct tep_record *record)
{
    struct printer *printer = context;
    struct tep_handle *tep = printer->tep;
    struct tep_event *event = tep_find_event_by_record(tep, record);
    int thread = tep_data_pid(tep, record);
    FILE *out = printer->out;

    if (++printer->records % RECORDS_PER_RESET == 0)
        reset_watchdog();
    if (record->missed_events)
        fprintf(out, "CPU:%d [LOST %lld EVENTS]\n", record->cpu, MAX(record->missed_events, 0));
    if (!event)
        return true;
    fprintf(out, "%s-%d [%d] ..%c. %llu.%09llu: %s:", tep_data_comm_from_pid(tep, thread), thread,
            record->cpu, tep_data_flags(tep, record) & TRACE_FLAG_INTERRUPT ? 'h' : '.',
            record->ts / NS_PER_S, record->ts % NS_PER_S, event->name);
    if (strcmp(event->name, "kernel_stack") == 0)
        print_stack(out, event, record);
    else if (is_wanted(event))
        for (struct tep_format_field *field = event->format.fields; field; field = field->next)
            print_field(out, field, record);
    fputc_unlocked('\n', out);
    return !ferror(out);
}

/* The library's complaints and crashes are told by the parent, as damage. */
static void confine(void)
{
    static const int fatal_signals[] = {SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGPROF};
    int unwritable = open("/", O_PATH); /* there may be no /dev/null */

    dup2(unwritable, STDOUT_FILENO);
    dup2(unwritable, STDERR_FILENO);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    for (size_t i = 0; i < ARRAY_SIZE(fatal_signals); i++)
        signal(fatal_signals[i], SIG_DFL);
    reset_watchdog();
}

static bool print_trace(void *context, int fd)
{
    int input = *(int *)context;
    size_t size = (size_t)lseek(input, 0, SEEK_END);
    const char *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, input, 0);
    struct printer printer = {.out = fdopen(fd, "w")};
    struct dat_file file;

    confine();
    if (!printer.out || bytes == MAP_FAILED)
        return false;

    bool whole = dat_file_open(&file, bytes, size);

    printer.tep = file.tep;
    reset_watchdog();
    whole = whole && dat_records_visit(&file, print_record, &printer);
    dat_file_close(&file);
    return fclose(printer.out) == 0 && whole;
}

/* Its parts are not in order, so a pipe or a compressed file is copied first. */
static int seekable_copy(struct stream *file, struct error *error)
{
    int fd = temporary_file(error);
    int status = fd < 0 ? fd : stream_copy(file, fd, error);

    if (status == 0)
        return fd;
    if (fd >= 0)
        close(fd);
    return status;
}

int trace_dat_as_text(struct stream *file, struct stream **text, struct error *error)
{
    int fd = file->file_bytes ? file->fd : seekable_copy(file, error);
    int pipe_fd = fd;
    pid_t child;

    if (fd >= 0)
        pipe_fd = producer_start(print_trace, &fd, &child, error);
    if (fd >= 0 && fd != file->fd)
        close(fd);
    stream_close(file);
    if (pipe_fd < 0)
        return pipe_fd;

    int status = stream_open(pipe_fd, BUFFER_BYTES, text, error);

    if (status < 0)
        producer_stop(child);
    else
        stream_await_producer(*text, child, "the trace.dat is damaged or cut short");
    return status;
}

#endif
