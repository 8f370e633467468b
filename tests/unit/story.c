#include "story.h"

#include "base/text.h"
#include "unit.h"

static void keep_io(void *context, const struct io *io)
{
    struct story *story = context;
    struct seen_io seen = {*io};

    io_links_gather(&seen.links, io);
    seen.io.bios = NULL;
    vec_push(&story->ios, seen);
}

static void assert_tiles(const struct call *call, const struct explanation *explanation)
{
    uint64_t stages[STAGE_COUNT] = {0};
    uint64_t at_ns = call->start_ns;

    vec_for_each (segment, &explanation->breakdown.segments) {
        assert_int_equal(segment->span.from_ns, at_ns);
        at_ns = segment->span.to_ns;
        stages[segment_cause(explanation, segment)->reason->stage] += span_ns(segment->span);
    }
    assert_int_equal(at_ns, call->end_ns);
    assert_int_equal(explanation->total_ns, call->end_ns - call->start_ns);
    assert_memory_equal(stages, explanation->stages, sizeof(stages));
}

static void assert_short_path_agrees(struct story *story, const struct seen_call *seen)
{
    const struct explanation *quick = &seen->explanation;
    struct explanation full;

    story->explainer.walks_fully = true;
    explanation_copy(&full, explain_call(&story->explainer, seen->call));
    story->explainer.walks_fully = false;
    assert_string_equal(call_verdict(seen->call, &full).text, seen->verdict.text);
    assert_int_equal(full.inferred, quick->inferred);
    assert_int_equal(full.breakdown.segments.count, quick->breakdown.segments.count);
    for (size_t i = 0; i < full.breakdown.segments.count; i++) {
        const struct segment *a = &full.breakdown.segments.items[i];
        const struct segment *b = &quick->breakdown.segments.items[i];

        assert_true(a->span.to_ns == b->span.to_ns && a->reason == b->reason &&
                    a->basis == b->basis);
        assert_true(
            culprits_equal(&segment_cause(&full, a)->culprit, &segment_cause(quick, b)->culprit));
    }
    explanation_free_copy(&full);
}

static void keep_call(void *context, struct call *call)
{
    struct story *story = context;
    struct seen_call seen = {call_hold(call)};

    if (call->completion != COMPLETION_LOST) {
        explanation_copy(&seen.explanation, explain_call(&story->explainer, call));
        seen.verdict = call_verdict(call, &seen.explanation);
        assert_tiles(call, &seen.explanation);
        assert_short_path_agrees(story, &seen);
    }
    vec_push(&story->calls, seen);
}

void tell(struct story *story, uint32_t thread, enum event_kind kind, struct event payload)
{
    payload.time_ns = story->now_ns;
    payload.thread = thread;
    payload.kind = (uint8_t)kind;
    model_feed(story->model, &(struct event_batch){&payload, 1});
    story->now_ns += NS_PER_US;
}

void tell_named(struct story *story, uint32_t thread, const char *comm)
{
    struct task_event task = {.process = thread, .pid = thread, .tid = thread};

    task.flags = thread < APP ? TASK_KERNEL : TASK_SELECTED;
    memcpy(task.comm, comm, strlen(comm));
    TELL(story, thread, TASK, .task = task);
}

struct story *story_begin(void)
{
    const struct trace_info info = {.layers = LAYERS_ALL, .actions = ACTIONS_ALL};
    struct story *story = calloc(1, sizeof(*story));

    assert_non_null(story);
    story->model = model_new(&info, &(struct model_options){LAYERS_ALL, ACTIONS_ALL});
    assert_non_null(story->model);
    model_observe(story->model, &(struct observer){story, .io = keep_io, .call = keep_call,
                                                   .peer_call = keep_call});
    explainer_init(&story->explainer, story->model);

    TELL(story, 0, DEVICE, .device = {DISK, .sectors = 1 << 30, .name = blob_of("sda")});
    TELL(story, 0, DEVICE, .device = {OTHER_DISK, .sectors = 1 << 30, .name = blob_of("sdb")});
    TELL(story, 0, DEVICE,
         .device = {MAPPER, .sectors = 1 << 30, .flags = DEVICE_DM | DEVICE_BIO_BASED,
                    .name = blob_of("dm-0")});
    TELL(story, 0, DEVICE_LOWER, .device = {MAPPER, DISK});
    TELL(story, 0, DEVICE_LOWER, .device = {MAPPER, OTHER_DISK});
    TELL(story, 0, MOUNT, .mount = {DISK, DISK, "ext4", blob_of("/data"), blob_of("/")});
    TELL(story, 0, FILE, .file = {DATABASE, 11, DISK, 0, blob_of("/data/db")});
    TELL(story, 0, FILE, .file = {DUMP, 12, DISK, FILE_PATH_RELATIVE, blob_of("/dump")});
    tell_named(story, APP, "app");
    tell_named(story, RIVAL, "rival");
    tell_named(story, FLUSHER, "kworker/u4:0");
    tell_named(story, JBD2, "jbd2/sda-8");
    return story;
}

void story_finish(struct story *story)
{
    TELL(story, 0, END, .words = {0});
    model_finish(story->model);
}

void story_free(struct story *story)
{
    vec_for_each (seen, &story->ios)
        io_links_free(&seen->links);
    vec_for_each (seen, &story->calls) {
        explanation_free_copy(&seen->explanation);
        call_release(seen->call);
    }
    explainer_free(&story->explainer);
    vec_free(&story->ios);
    vec_free(&story->calls);
    model_free(story->model);
    free(story);
}

struct block_event write_of(uint64_t bio, uint64_t sector, uint32_t sectors)
{
    return (struct block_event){bio, sector, sectors * SECTOR_BYTES, DISK, .op = OP_WRITE};
}

void tell_queued(struct story *story, uint32_t thread, struct block_event bio)
{
    TELL(story, thread, BLOCK_QUEUE, .block = bio);
    if (bio.device != MAPPER)
        TELL(story, thread, BLOCK_GET_REQUEST, .block = bio);
}

void tell_issued(struct story *story, struct block_event bio)
{
    bio.request = bio.bio + REQUEST_TOKENS;
    TELL(story, 0, BLOCK_ISSUE, .block = bio);
}

void tell_completed(struct story *story, struct block_event bio)
{
    bio.request = bio.bio + REQUEST_TOKENS;
    bio.bio = bio.bytes ? 0 : bio.bio;
    TELL(story, 0, BLOCK_COMPLETE, .block = bio);
}

void tell_entered(struct story *story, uint32_t thread, enum call_type type, uint64_t file)
{
    TELL(story, thread, CALL_ENTER, .call = {file, .call = (uint8_t)type});
}

void tell_returned(struct story *story, uint32_t thread)
{
    TELL(story, thread, CALL_EXIT, .call = {0});
}

void tell_woken(struct story *story, uint32_t thread, uint64_t since_ns, const char *stack,
                struct wait_event wait)
{
    if (stack)
        TELL(story, thread, WAIT_STACK, .text = {.text = blob_of(stack)});
    wait.asleep_ns = story->now_ns - since_ns - wait.runnable_ns;
    wait.flags |= WAIT_UNINTERRUPTIBLE;
    TELL(story, thread, WAIT, .wait = wait);
}

size_t chain_length(const struct explanation *explanation)
{
    size_t length = 0;

    for (const struct cause *link = explanation->main->next; link; link = link->next)
        length++;
    return length;
}

const struct cause *link_at(const struct explanation *explanation, size_t index)
{
    const struct cause *link = explanation->main->next;

    assert_true(index < chain_length(explanation));
    while (index--)
        link = link->next;
    return link;
}

void tell_set(struct story *story, enum setting_scope scope, uint32_t id, const char *name,
              const char *value)
{
    TELL(story, 0, SETTING, .setting = {id, scope, blob_of(name), blob_of(value)});
}

struct block_event flush_of(uint64_t bio, uint32_t device)
{
    return (struct block_event){bio, NO_SECTOR, 0, device, BLOCK_PREFLUSH | BLOCK_EMPTY, OP_FLUSH};
}

static struct block_event flush_request_on(uint32_t device)
{
    return (struct block_event){
        0, NO_SECTOR, 0, device, 0, OP_FLUSH, .request = FLUSH_TOKEN + device};
}

void tell_flush_issued(struct story *story, struct block_event bio)
{
    struct block_event request = flush_request_on(bio.device);

    TELL(story, 0, BLOCK_MEMBERS, .links = {request.request, {bio.bio}});
    TELL(story, 0, BLOCK_ISSUE, .block = request);
}

void tell_flush_completed(struct story *story, struct block_event bio)
{
    TELL(story, 0, BLOCK_COMPLETE, .block = flush_request_on(bio.device));
    tell_completed(story, bio);
}

const struct seen_call *last_call(const struct story *story)
{
    return &story->calls.items[story->calls.count - 1];
}

void assert_blamed(const struct story *story, const char *reason, const char *culprit)
{
    const struct cause *main = last_call(story)->explanation.main;
    char found[64] = "";

    assert_string_equal(main->reason->id, reason);
    if (culprit_is_known(&main->culprit))
        append(found, "%s %s", culprit_kind(&main->culprit), culprit_name(&main->culprit));
    assert_string_equal(found, culprit ? culprit : "");
}

bool says(const struct story *story, const char *words)
{
    return strstr(last_call(story)->verdict.text, words);
}

bool advises(const struct story *story, const char *words)
{
    return strstr(cause_advice(last_call(story)->explanation.main).text, words);
}

void tell_served(struct story *story, uint32_t thread, struct block_event bio, uint64_t ns)
{
    tell_queued(story, thread, bio);
    tell_issued(story, bio);
    story->now_ns += ns;
    tell_completed(story, bio);
}
