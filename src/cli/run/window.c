#include "cli/run/window.h"

#include <errno.h>
#include <fnmatch.h>
#include <sys/stat.h>

#include "base/text.h"
#include "base/units.h"
#include "event/schema.h"

struct mark_search {
    const char *pattern;
    enum event_kind span_edge; /* the end of a span that counts, besides a plain mark */
    uint64_t from_ns;
    uint64_t found_ns;
    char others[256];
};

static void consider_mark(struct mark_search *search, const struct event *event)
{
    char *name = xstrndup(event->mark.name.data, event->mark.name.size);

    if (strcmp(search->pattern, name) != 0 && fnmatch(search->pattern, name, 0) != 0) {
        if (!strstr(search->others, name))
            text_add_item(search->others, sizeof(search->others), ", ", name);
    } else if ((event->kind == EVENT_MARK || event->kind == search->span_edge) &&
               event->time_ns >= search->from_ns) {
        search->found_ns = MIN(search->found_ns, event->time_ns);
    }
    free(name);
}

static bool can_be_read_twice(const struct input *input)
{
    struct stat file;

    vec_for_each (path, &input->context->invocation->files)
        if (strcmp(*path, "-") == 0 ||
            (stat(*path, &file) == 0 && !S_ISREG(file.st_mode) && !S_ISDIR(file.st_mode)))
            return false;
    return !input->live;
}

static int find_mark(const struct input *input, struct mark_search *search)
{
    struct error *error = input->context->error;
    struct event_batch batch;
    struct input again;

    if (!can_be_read_twice(input))
        return error_set(
            error, -ESPIPE,
            "'%s' is not a time, and a mark can be found only in a file; save the trace first",
            search->pattern);

    int status = input_open(&again, input->context, false);

    while (status >= 0 && search->found_ns == NO_TIME &&
           (status = again.source->read(again.source, &batch, error)) > SOURCE_END)
        for (size_t i = 0; status == SOURCE_EVENTS && i < batch.count; i++)
            if (event_is_mark(&batch.events[i]))
                consider_mark(search, &batch.events[i]);
    source_close(again.source);
    if (status < 0 || search->found_ns != NO_TIME)
        return MIN(status, 0);
    return error_set(error, -ENOENT, "'%s' is neither a time nor a mark of the trace%s; %s%s",
                     search->pattern, search->from_ns > 1 ? " after --from" : "",
                     search->others[0] ? "its other marks include "
                                       : "'iotrail mark --help' says how to make marks",
                     search->others);
}

/* The search says where a mark may be. */
static int resolve(const struct input *input, const struct moment *moment,
                   struct mark_search search, uint64_t *ns)
{
    uint64_t started_ns = input->source->info.started_ns;

    *ns = moment->ns;
    if (moment->kind == MOMENT_MARK) {
        search.pattern = moment->text;
        search.found_ns = NO_TIME;

        int status = find_mark(input, &search);

        /* The window includes the mark that ends it. */
        *ns = search.found_ns + (search.span_edge == EVENT_SPAN_END);
        return status;
    }
    if (moment->kind != MOMENT_TIME_OF_DAY && moment->kind != MOMENT_DATE)
        return 0;
    if (!started_ns)
        return error_set(
            input->context->error, -EINVAL,
            "the trace does not say at what time of day it began; give an offset, such as 2.5s");
    *ns = moment_since(moment, started_ns);
    return 0;
}

int window_resolve(const struct input *input, struct selection_options *options)
{
    const struct invocation *invocation = input->context->invocation;
    struct error *error = input->context->error;
    int status = resolve(input, &invocation->from,
                         (struct mark_search){.span_edge = EVENT_SPAN_BEGIN}, &options->from_ns);

    if (status)
        return error_wrap(error, status, "--from");
    status =
        resolve(input, &invocation->to,
                (struct mark_search){.span_edge = EVENT_SPAN_END, .from_ns = options->from_ns + 1},
                &options->to_ns);
    if (status)
        return error_wrap(error, status, "--to");
    if (invocation->to.kind != MOMENT_NONE && options->to_ns <= options->from_ns)
        return error_set(error, -EINVAL, "--to must be later than %s",
                         options->from_ns ? "--from" : "the start of the trace");
    return 0;
}
