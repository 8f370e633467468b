#include "export/iotrail/redact.h"

#include <fnmatch.h>
#include <stdio.h>
#include <xxhash.h>

/* Whether a text, or a part of one, says nothing of its owner. */
typedef bool safety_test(const struct redactor *redactor, const struct event *event,
                         const char *text);

/* A field that has no rule is replaced whole, so that one added later cannot leak. */
struct redaction_rule {
    const char *kind;
    const char *field;
    const char *class;      /* how its stand-ins start; NULL if the kernel chose all of it */
    const char *separators; /* which stay, with a stand-in for each part between them */
    safety_test *is_safe;
};

struct redacted_text {
    char text[COMM_SIZE];
};

static bool matches_any(const char *text, const char *const *patterns)
{
    while (*patterns && fnmatch(*patterns, text, 0) != 0)
        patterns++;
    return *patterns;
}

static bool is_number(const char *text)
{
    return !text[strspn(text, "0123456789")];
}

static bool is_dots(UNUSED const struct redactor *redactor, UNUSED const struct event *event,
                    const char *text)
{
    return strcmp(text, ".") == 0 || strcmp(text, "..") == 0;
}

/* io_uring's workers are named by the kernel too. An NFS client's thread bears its server's
 * address. */
static bool is_kernels_comm(const struct redactor *redactor, const struct event *event,
                            const char *text)
{
    if (strncmp(text, "iou-wrk-", 8) == 0 || strncmp(text, "iou-sqp-", 8) == 0)
        return is_number(text + 8);
    return map_get(&redactor->kernel_threads, event->thread) &&
           !matches_any(text, (const char *const[]){"[0-9]*", "*:*:*-*", "*::*", NULL});
}

/* Damage may be described with words of the file. */
static bool is_own_loss(UNUSED const struct redactor *redactor, const struct event *event,
                        UNUSED const char *text)
{
    return event->lost.reason != LOSS_DAMAGE;
}

static bool is_setting(const struct event *event, const char *const *patterns)
{
    char *name = xstrndup(event->setting.name.data, event->setting.name.size);
    bool found = matches_any(name, patterns);

    free(name);
    return found;
}

/* These hold numbers and the kernel's own words. Advice depends on them. */
static bool is_plain_setting(UNUSED const struct redactor *redactor, const struct event *event,
                             UNUSED const char *text)
{
    static const char *const names[] = {"osrelease",
                                        "swappiness",
                                        "dirty_*",
                                        "scheduler",
                                        "nr_requests",
                                        "queue_depth",
                                        "write_cache",
                                        "fua",
                                        "rotational",
                                        "read_ahead_kb",
                                        "max_sectors_kb",
                                        "wbt_lat_usec",
                                        "zoned",
                                        "max_ratio",
                                        "strict_limit",
                                        "transport",
                                        "level",
                                        "sync_action",
                                        "sync_speed_m[ia][nx]",
                                        "bitmap",
                                        "degraded",
                                        "suspended",
                                        "targets",
                                        "type",
                                        "io.*",
                                        "cpu.max",
                                        "memory.max",
                                        "memory.high",
                                        "blkio.*",
                                        NULL};

    return is_setting(event, names);
}

/* A mount option is safe without a value, with a number, or with one of the kernel's own words. */
static bool is_plain_option(UNUSED const struct redactor *redactor,
                            UNUSED const struct event *event, const char *text)
{
    static const char *const worded[] = {
        "data=*",     "errors=*",     "compress*=*",    "discard=*", "space_cache=*", "dax=*",
        "logbsize=*", "allocsize=*",  "fsync_mode=*",   "mode=*",    "vers=*",        "proto=*",
        "sec=*",      "local_lock=*", "addr=127.0.0.1", NULL};
    size_t key_length = strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789_-");

    return !text[key_length] || (text[key_length] == '=' &&
                                 (is_number(text + key_length + 1) || matches_any(text, worded)));
}

static const struct redaction_rule rules[] = {
    {"wait_stack", "text"},
    {"timer_enter", "function"},
    {"work_enter", "function"},
    {"irq_enter", "name"},
    {"device", "name"},
    {"mount", "type"},
    {"setting", "name"},
    {"rpc", "procedure"},

    {"file", "path", "name", "/", is_dots},
    {"call_path", "text", "name", "/", is_dots},
    {"exec", "path", "name", "/", is_dots},
    {"mount", "path", "name", "/", is_dots},
    {"mount", "root", "name", "/", is_dots},
    {"device_alias", "name", "name"},
    {"dm_suspend", "name", "name"},
    {"dm_resume", "name", "name"},
    {"task", "comm", "task", .is_safe = is_kernels_comm},
    {"rename", "comm", "task", .is_safe = is_kernels_comm},
    {"title", "text", "title"},
    {"cgroup", "text", "group", "/"},
    {"container", "name", "container"},
    {"container", "pod", "pod", "/"},
    {"user_stack", "frames", "frame", ";"},
    {"mark", "name", "mark"},
    {"span_begin", "name", "mark"},
    {"span_end", "name", "mark"},
    {"notice", "text", "redacted "},
    {"lost", "what", "redacted ", .is_safe = is_own_loss},
    {"setting", "value", "value", .is_safe = is_plain_setting},
};

static const struct redaction_rule *rule_for(const struct event *event, const struct field *field)
{
    static const struct redaction_rule mount_options = {.class = "option", ",", is_plain_option};
    static const struct redaction_rule any_other = {.class = "text"};

    if (event->kind == EVENT_SETTING && field_blob(event, field) == &event->setting.value &&
        is_setting(event, (const char *const[]){"options", NULL}))
        return &mount_options;
    for (size_t i = 0; i < ARRAY_SIZE(rules); i++)
        if (strcmp(rules[i].kind, event_kinds[event->kind].name) == 0 &&
            strcmp(rules[i].field, field->name) == 0)
            return &rules[i];
    return &any_other;
}

static const char *stand_in_for(struct redactor *redactor, const char *class, const char *text)
{
    uint64_t class_key = XXH3_64bits(class, strlen(class));
    uint64_t key = XXH3_64bits_withSeed(text, strlen(text), class_key);
    struct redacted_text *stand_in = map_get(&redactor->stand_ins, key);
    unsigned *count = map_get(&redactor->counts, class_key);

    if (!count)
        map_put(&redactor->counts, class_key, count = xcalloc(1, sizeof(*count)));
    if (!stand_in) {
        stand_in = xmalloc(sizeof(*stand_in));
        snprintf(stand_in->text, sizeof(stand_in->text), "%s%u", class, ++*count);
        map_put(&redactor->stand_ins, key, stand_in);
    }
    return stand_in->text;
}

/* Whatever follows a NUL is dropped. */
static struct blob replace(struct redactor *redactor, const struct event *event,
                           const struct field *field, struct blob text)
{
    const struct redaction_rule *rule = rule_for(event, field);
    __typeof__(*redactor->texts) *out = &redactor->texts[field - event_kinds[event->kind].fields];
    char *copy = xstrndup(text.data, text.size);

    out->count = 0;
    for (char *part = copy, separator = 1; separator; part += strlen(part) + 1) {
        char *end = part + strcspn(part, rule->separators ? rule->separators : "");

        separator = *end;
        *end = '\0';

        bool stays =
            !*part || !rule->class || (rule->is_safe && rule->is_safe(redactor, event, part));

        for (const char *next = stays ? part : stand_in_for(redactor, rule->class, part); *next;
             next++)
            vec_push(out, *next);
        vec_push(out, separator);
    }
    free(copy);
    return (struct blob){out->items, (uint32_t)out->count - 1};
}

void redact_event(struct redactor *redactor, struct event *event)
{
    if (event->kind == EVENT_TASK && (event->task.flags & TASK_KERNEL))
        map_put(&redactor->kernel_threads, event->thread, redactor);
    else if (event->kind == EVENT_TASK)
        map_remove(&redactor->kernel_threads, event->thread);
    for (const struct field *field = event_kinds[event->kind].fields; field->name; field++) {
        char *place = (char *)event + field->offset;

        if (field_is_blob(field))
            *(struct blob *)place = replace(redactor, event, field, *field_blob(event, field));
        else if (field->type == FIELD_STRING)
            strncpy(place, replace(redactor, event, field, (struct blob){place, field->size}).data,
                    field->size);
    }
}

/* Member by member, so that a text that is added to it later is left out. */
struct trace_info redact_info(const struct trace_info *info)
{
    struct trace_info safe = {
        .host = "host1",
        .started_ns = info->started_ns,
        .layers = info->layers,
        .actions = info->actions,
        .cpus = info->cpus,
        .devices_chosen = info->devices_chosen,
        .tasks_chosen = info->tasks_chosen,
        .links_inferred = info->links_inferred,
        .from_ns = info->from_ns,
        .to_ns = info->to_ns,
    };

    memcpy(safe.kernel, info->kernel, sizeof(safe.kernel));
    return safe;
}

void redactor_free(struct redactor *redactor)
{
    map_free_with_values(&redactor->stand_ins);
    map_free_with_values(&redactor->counts);
    map_free(&redactor->kernel_threads);
    for (size_t i = 0; i < ARRAY_SIZE(redactor->texts); i++)
        vec_free(&redactor->texts[i]);
}
