#include "wording/template.h"

#include "base/text.h"
#include "explain/reason_table.h"
#include "model/bio_facts.h"

static struct phrase phrase_device(const struct device *device)
{
    struct phrase phrase = {""};

    append(phrase.text, "%s", device->name);
    if (device->alias)
        append(phrase.text, " (%s)", device->alias);
    return phrase;
}

struct phrase phrase_culprit(const struct culprit *culprit)
{
    struct phrase server = {"the server of "};

    if (culprit->server) {
        append(server.text, "%s", culprit_name(culprit));
        return server;
    }
    if (culprit->process)
        return phrase_process(culprit->process);
    if (culprit->device)
        return phrase_device(culprit->device);
    return phrase_cgroup(culprit->cgroup);
}

/* "48 MiB of writes to /data/dump.tar" */
static void say_load(struct sentence *out, const struct owner_load *owner)
{
    const struct load *load = &owner->load;
    uint64_t bytes = load->read_bytes + load->write_bytes + load->discard_bytes;
    const char *kind = "I/O";

    if (!bytes || 2 * load->flushes > load->ios) {
        append(out->text, "%s",
               load->flushes ? format_counted(load->flushes, "cache flush", "cache flushes").text
                             : format_counted(load->ios, "request", "requests").text);
        return;
    }
    if (load->write_bytes * 10 >= bytes * 9)
        kind = "writes";
    else if (load->read_bytes * 10 >= bytes * 9)
        kind = "reads";
    else if (load->discard_bytes * 10 >= bytes * 9)
        kind = "discards";
    append(out->text, "%s of %s", format_size(bytes).text, kind);
    if (owner->path && !load->discard_bytes)
        append(out->text, " %s %s", kind[0] == 'r' ? "from" : "to", owner->path);
    if (load->flushes)
        append(out->text, " and %s",
               format_counted(load->flushes, "cache flush", "cache flushes").text);
}

static void say_culprits_load(struct sentence *out, const struct cause *cause)
{
    say_load(out, &cause->load);
    if (cause->load_role != LOAD_FORCED)
        append(out->text, " by %s", phrase_culprit(&cause->culprit).text);
    if (cause->requester && (cause->load_role == LOAD_FORCED || cause->load.buffered))
        append(out->text, " that a sync by %s forced out", phrase_process(cause->requester).text);
}

/* The names that a template may use */

static void say_device(struct sentence *out, const struct cause *cause)
{
    if (cause->device)
        append(out->text, "%s", phrase_device(cause->device).text);
}

static void say_culprit(struct sentence *out, const struct cause *cause)
{
    append(out->text, "%s", phrase_culprit(&cause->culprit).text);
}

static void say_culprit_cgroup(struct sentence *out, const struct cause *cause)
{
    const struct cgroup *cgroup = cause->culprit.process ? cause->culprit.process->cgroup : NULL;

    if (cgroup && cgroup->path && strcmp(cgroup->path, "/") != 0 &&
        !cgroup_contains(cgroup, cause->victim->cgroup))
        append(out->text, "%s", phrase_cgroup(cgroup).text);
}

static void say_favoured(struct sentence *out, const struct cause *cause)
{
    if (cause->favoured)
        append(out->text, "%s", phrase_cgroup(cause->favoured).text);
}

static void say_limit(struct sentence *out, const struct cause *cause)
{
    if (cause->limit)
        append(out->text, "%s", cause->limit);
}

static bool is_in_convoy(const struct cause *cause)
{
    const struct cause *next = cause->next;

    if (!next || next->reason != cause->reason || !next->culprit.process)
        return false;
    return !cause->reason->is_per_file || !cause->call_file || !next->call_file ||
           cause->call_file == next->call_file;
}

/* In a convoy it is the first that counts. A holder that waits itself may pass the blame on. */
static void say_holder(struct sentence *out, const struct cause *cause)
{
    const struct thread *ahead = cause->other;

    while (is_in_convoy(cause))
        cause = cause->next;
    if (cause->other && cause->culprit.process && cause->other->process != cause->culprit.process)
        append(out->text, "%s, which was held up by ", phrase_thread(cause->other).text);
    say_culprit(out, cause);
    if (ahead && ahead != cause->other && ahead->process != cause->culprit.process &&
        relation_of(ahead->process, cause->victim) == RELATION_STRANGER)
        append(out->text, ", with %s waiting ahead", phrase_thread(ahead).text);
}

static void say_requester(struct sentence *out, const struct cause *cause)
{
    if (cause->requester)
        append(out->text, "%s", phrase_process(cause->requester).text);
}

static void say_procedure(struct sentence *out, const struct cause *cause)
{
    if (cause->procedure)
        append(out->text, "%s", cause->procedure);
}

static void say_other(struct sentence *out, const struct cause *cause)
{
    if (cause->other)
        append(out->text, "%s", phrase_thread(cause->other).text);
}

static void say_mount(struct sentence *out, const struct cause *cause)
{
    const struct filesystem *filesystem =
        cause->call_file ? cause->call_file->filesystem : cause->culprit.server;

    if (filesystem && filesystem->mount_point)
        append(out->text, "%s", filesystem->mount_point);
}

/* What the thread that was waited for was waiting for. */
static void say_next(struct sentence *out, const struct cause *cause)
{
    if (cause->next)
        say_reason(out, cause->next);
}

static void say_function(struct sentence *out, const struct cause *cause)
{
    struct blob function = stack_function(cause->stack);

    append(out->text, "%.*s", (int)function.size, function.data);
}

static void say_writer(struct sentence *out, const struct cause *cause)
{
    if (cause->load.process)
        append(out->text, "%s", phrase_process(cause->load.process).text);
}

static void say_bytes(struct sentence *out, const struct cause *cause)
{
    if (cause->load.load.write_bytes)
        append(out->text, "%s", format_size(cause->load.load.write_bytes).text);
}

/* What was ahead in a queue. */
static void say_ahead(struct sentence *out, const struct cause *cause)
{
    if (cause->culprit.process) {
        say_culprits_load(out, cause);
    } else if (cause->load.load.ios) {
        say_load(out, &cause->load);
        if (cause->load_role == LOAD_DEVICE_SLOWED)
            append(out->text, ", which is far less than the device usually does in that time");
        else
            append(out->text, cause->load_role == LOAD_OWN ? ", mostly its own" : " by others");
    }
}

/* What the device was asked to do. */
static void say_service(struct sentence *out, const struct cause *cause)
{
    const struct bio *bio = cause->bio;

    if (cause->load_role == LOAD_CARRIED || cause->load_role == LOAD_JOURNAL) {
        append(out->text, "to finish ");
        say_culprits_load(out, cause);
    } else if (cause->count > 1 || !bio->bytes) {
        append(out->text, "to serve its %s", cause->count > 1 ? "requests" : "request");
    } else {
        append(out->text, "to serve a %s of %s", name_of(&block_op_names, bio->op),
               format_size(bio->bytes).text);
    }
    if (bio_is_housekeeping(bio->root) && bio->content != CONTENT_JOURNAL && bio->op != OP_FLUSH &&
        cause->basis == BASIS_TIMING)
        append(out->text, " that a layer above had added");
    /* Where its commands were traced, they tell more. */
    if (bio->requeues && !bio->commands[BIO_COMMAND_DATA])
        append(out->text, ", with %s", format_counted(bio->requeues, "retry", "retries").text);
}

/* What else the device had to do. */
static void say_company(struct sentence *out, const struct cause *cause)
{
    switch (cause->load_role) {
    case LOAD_NONE:
        if (!cause->unfinished && cause->reason->stage != STAGE_FLUSH)
            append(out->text, "while the device finished nothing else");
        break;
    case LOAD_OWN:
        append(out->text, "while the device was busy with the application's own I/O");
        break;
    case LOAD_RIVAL:
    case LOAD_FORCED:
        append(out->text, "while the device was busy with ");
        say_culprits_load(out, cause);
        break;
    case LOAD_CACHED:
        append(out->text, "which held ");
        say_culprits_load(out, cause);
        break;
    case LOAD_DEVICE_SLOWED:
        append(out->text, "which was far slower than it usually is under such a load");
        break;
    default:
        break;
    }
}

/* What a commit was itself waiting for. */
static void say_then(struct sentence *out, const struct cause *cause)
{
    const struct cause *next = cause->next;
    struct phrase culprit = phrase_culprit(&cause->culprit);

    /* One that waits for the same thing adds nothing. */
    while (next && next->reason == cause->reason && next->next)
        next = next->next;
    if (cause->load_role == LOAD_JOURNAL) {
        append(out->text, ", which was full of the changes of %s", culprit.text);
    } else if (next && next->load_role == LOAD_JOURNAL) {
        append(out->text, " that was mostly the metadata changes of %s", culprit.text);
    } else if (next && next->load_role == LOAD_CARRIED) {
        append(out->text, " that first had to write %s for %s",
               format_size(next->load.load.write_bytes).text, culprit.text);
    } else if (next && next->reason->stage != STAGE_UNKNOWN && next->reason->stage != STAGE_CPU) {
        append(out->text, ", which itself waited ");
        say_reason(out, next);
    } else if (cause->culprit.process) {
        append(out->text, ", which %s was making", culprit.text);
    }
}

static const struct placeholder {
    const char *name;
    void (*say)(struct sentence *out, const struct cause *cause);
} placeholders[] = {
    {"{device}", say_device},
    {"{culprit}", say_culprit},
    {"{culprit_cgroup}", say_culprit_cgroup},
    {"{favoured}", say_favoured},
    {"{limit}", say_limit},
    {"{holder}", say_holder},
    {"{requester}", say_requester},
    {"{procedure}", say_procedure},
    {"{other}", say_other},
    {"{mount}", say_mount},
    {"{next}", say_next},
    {"{function}", say_function},
    {"{writer}", say_writer},
    {"{bytes}", say_bytes},
    {"{ahead}", say_ahead},
    {"{service}", say_service},
    {"{company}", say_company},
    {"{then}", say_then},
};

static const struct placeholder *placeholder_at(const char *text)
{
    for (size_t i = 0; i < ARRAY_SIZE(placeholders); i++)
        if (strncmp(text, placeholders[i].name, strlen(placeholders[i].name)) == 0)
            return &placeholders[i];
    return NULL;
}

void say_template(struct sentence *out, const char *template, const struct cause *cause)
{
    size_t bracket = 0;
    bool lacks_value = false;

    while (*template) {
        const struct placeholder *placeholder = placeholder_at(template);
        size_t before = strlen(out->text);
        size_t length = placeholder ? strlen(placeholder->name) : MAX(strcspn(template, "[]{"), 1);

        if (placeholder) {
            placeholder->say(out, cause);
            lacks_value |= !out->text[before];
        } else if (*template == '[') {
            bracket = before;
            lacks_value = false;
        } else if (*template != ']') {
            append(out->text, "%.*s", (int)length, template);
        } else if (lacks_value) {
            out->text[bracket] = '\0';
        }
        template += length;
    }
}

void say_reason(struct sentence *out, const struct cause *cause)
{
    if (cause->reason->sentence)
        say_template(out, cause->reason->sentence, cause);
    else
        append(out->text, "for %s", cause->reason->text);
}

bool template_is_valid(const char *template)
{
    bool is_open = false;

    for (; *template; template ++) {
        if ((*template == '{' && !placeholder_at(template)) || *template == (is_open ? '[' : ']'))
            return false;
        is_open ^= *template == '[' || *template == ']';
    }
    return !is_open;
}
