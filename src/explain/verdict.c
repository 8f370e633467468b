#include "explain/verdict.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"
#include "explain/advice.h"
#include "explain/peer_chain.h"
#include "explain/setbacks.h"

struct sentence {
    char *text;
    size_t size;
};

static void say(struct sentence sentence, const char *format, ...) PRINTF_LIKE(2);

static void say(struct sentence sentence, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    text_vappend(sentence.text, sentence.size, format, arguments);
    va_end(arguments);
}

static struct phrase device_words(const struct bio *bio)
{
    struct phrase phrase = {"the device"};

    if (bio && bio->device->alias)
        snprintf(phrase.text, sizeof(phrase.text), "%s (%s)", bio->device->name,
                 bio->device->alias);
    else if (bio)
        snprintf(phrase.text, sizeof(phrase.text), "%s", bio->device->name);
    return phrase;
}

/* "48 MiB of writes to /data/dump.tar" */
static void say_load(struct sentence out, const struct load *load)
{
    const char *kind = load->written_bytes * 10 >= load->bytes * 9 ? "writes"
                       : load->written_bytes * 10 <= load->bytes   ? "reads"
                                                                   : "I/O";

    if (load->bytes)
        say(out, "%s of %s", format_size(load->bytes).text, kind);
    else
        say(out, "%s", phrase_count(load->bios, "flush", "flushes").text);
    if (load->file && load->file->path && !load->file->device)
        say(out, " %s %s", kind[0] == 'r' ? "from" : "to", load->file->path);
}

static void say_rivals(struct sentence out, const struct rivals *rivals, const char *relation)
{
    const struct load *load = rivals->rival.process ? &rivals->rival : &rivals->all;

    if (!load->bios)
        return;
    say(out, "%s ", relation);
    if (load->process) {
        say_load(out, load);
        say(out, " by %s", phrase_process(load->process).text);
    } else {
        say_load(out, &(struct load){.bios = load->bios,
                                     .bytes = load->bytes,
                                     .written_bytes = load->written_bytes});
        say(out, rivals->own.bios * 2 > load->bios ? ", mostly its own process's" : " by others");
    }
}

/* The innermost function that says more than "asleep". */
static void say_function(struct sentence out, const struct stack *stack)
{
    if (stack)
        say(out, " in %.*s", (int)strcspn(stack->frames, ";"), stack->frames);
}

/* Where the time of a stage of bios was spent: "in sdb's queue". */
static void say_place(struct sentence out, const struct charge *main)
{
    struct phrase device = device_words(main->bio);

    switch (reason_stage(main->reason)) {
    case STAGE_QUEUE:
        say(out, "in the queue of %s", device.text);
        break;
    case STAGE_STACKING:
        say(out, "inside %s", device.text);
        break;
    case STAGE_FLUSH:
        say(out, "for %s to flush its cache", device.text);
        break;
    case STAGE_THROTTLE:
        say(out, "held by %s", reason_words(main->reason));
        break;
    default:
        say(out, "on %s", device.text);
        break;
    }
}

static void write_note(struct sentence out, const struct account *account, enum stage stage)
{
    struct main_charge main = account_main_charge(account, stage);
    const struct charge *charge = &main.longest;

    if (!main.total_ns)
        return;
    if (stage == STAGE_RUNQUEUE && charge->other)
        say(out, "behind %s", phrase_process(charge->other->process).text);
    else if (stage == STAGE_PEER)
        say(out, "%s", phrase_peer_wait(charge).text);
    else if (charge->bio &&
             (stage == STAGE_DEVICE || stage == STAGE_FLUSH || stage == STAGE_STACKING))
        say(out, "%s", device_words(charge->bio).text);
    else if (charge->bio && stage == STAGE_QUEUE)
        say(out, "%s, for %s", charge->bio->device->name, reason_words(charge->reason));
    else if (charge->reason == REASON_UNKNOWN && charge->stack)
        say(out, "asleep in %.*s", (int)strcspn(charge->stack->frames, ";"), charge->stack->frames);
    else
        say(out, "%s", reason_words(charge->reason));
}

/* A wait for I/O does not say which call it was in, and a peer may have left that call by now. */
static void say_peer(struct sentence out, struct chain_link *link, const struct blame *blame)
{
    const struct wait *wait = blamed_wait(blame);
    struct phrase call = phrase_blamed_call(blame);

    link->call_type = wait ? wait->call_type : blame->main.longest.call_type;
    say(out, "%s%s%s%s ", phrase_peer(blame->thread).text, *call.text ? ", in " : "", call.text,
        *call.text ? "," : "");
}

static void write_link(struct chain_link *link, const struct blame *blame, bool is_peer)
{
    struct sentence out = {link->text, sizeof(link->text)};
    const struct charge *main = &blame->main.longest;
    const struct thread *thread = blame->thread;
    struct short_text time = format_duration(blame->stage_ns);

    *link = (struct chain_link){thread, main->call_type, blame->stage, blame->total_ns};
    if (link->call_type == CALL_UNKNOWN && thread->call)
        link->call_type = thread->call->type;
    if (is_peer)
        say_peer(out, link, blame);
    else if (thread->process->flags & TASK_KERNEL)
        say(out, "%s ", thread->comm);
    else
        say(out, "%s ", phrase_process(thread->process).text);
    if (main->bio && blame->stage != STAGE_UNKNOWN) {
        say(out, "waited %s for ", format_duration(blame->io_ns).text);
        if (blame->carried.process && !blame->carried_is_journal)
            say_load(out, &blame->carried);
        else
            say(out, main->bio->content == CONTENT_JOURNAL ? "journal writes" : "I/O");
        if (blame->stage_ns < blame->io_ns - blame->io_ns / 20)
            say(out, ", %s of it", time.text);
        say(out, " ");
        if (blame->stage == STAGE_FLUSH)
            say(out, "while %s flushed its cache", device_words(main->bio).text);
        else
            say_place(out, main);
    } else if (blame->stage == STAGE_CPU) {
        say(out, "was running for %s", time.text);
    } else if (blame->stage == STAGE_PEER) {
        say(out, "waited %s %s", time.text, phrase_peer_wait(main).text);
    } else if (blame->stage == STAGE_RUNQUEUE) {
        say(out, "waited %s for a CPU", time.text);
    } else if (blame->stage == STAGE_UNKNOWN) {
        say(out, "spent %s", time.text);
        say_function(out, main->stack);
        say(out, " that the trace does not explain");
    } else {
        say(out, "waited %s for %s", time.text, reason_words(main->reason));
    }
}

static void say_journal(struct sentence out, const struct inquiry *inquiry)
{
    const struct blame *last = &inquiry->blames[inquiry->blame_count - 1];
    const struct process *culprit = inquiry->culprit.process;

    say(out, "for %s", reason_words(inquiry->blames[0].main.longest.reason));
    for (size_t i = 1; i < inquiry->blame_count; i++) {
        const struct blame *link = &inquiry->blames[i];

        if (!culprit || link->carried.process != culprit)
            continue;
        if (link->carried_is_journal) {
            say(out, " that was mostly the metadata changes of %s", phrase_process(culprit).text);
        } else {
            say(out, " that first had to write %s for %s", format_size(link->carried.bytes).text,
                phrase_process(culprit).text);
        }
        return;
    }
    if (last > inquiry->blames && last->main.longest.bio && last->stage != STAGE_UNKNOWN) {
        say(out, ", which itself waited mostly ");
        say_place(out, &last->main.longest);
        if (culprit && culprit == last->rivals.rival.process)
            say_rivals(out, &last->rivals, last->stage == STAGE_QUEUE ? " behind" : ", busy with");
    } else if (culprit) {
        say(out, ", which was held up by %s", phrase_process(culprit).text);
    }
}

static void say_device(struct sentence out, const struct blame *blame)
{
    const struct bio *bio = blame->main.longest.bio;

    say(out, "for %s", device_words(bio).text);
    if (blame->carried.process) {
        say(out, " to finish ");
        say_load(out, &blame->carried);
        say(out, " by %s", phrase_process(blame->carried.process).text);
        return;
    }
    if (blame->main.count > 1)
        say(out, " to serve its requests");
    else if (bio && bio->bytes)
        say(out, " to serve a %s %s", format_size(bio->bytes).text,
            name_of(&block_op_names, bio->op));
    /* Where its commands were traced, they tell more. */
    if (bio && bio->requeues && !bio->commands[BIO_COMMAND_DATA])
        say(out, ", with %s", phrase_count(bio->requeues, "retry", "retries").text);
    if (blame->main.count > 1 && blame->rivals.own.bios == blame->rivals.all.bios)
        say(out, ", with no other process's I/O on it");
    else if (blame->rivals.all.bios)
        say_rivals(out, &blame->rivals, ", beside");
    else
        say(out, ", with nothing else on the device");
}

static void say_wait(struct sentence out, const struct inquiry *inquiry)
{
    const struct blame *blame = &inquiry->blames[0];
    const struct charge *main = &blame->main.longest;
    const struct process *culprit = inquiry->culprit.process;

    switch (blame->stage) {
    case STAGE_RUNQUEUE:
        if (main->reason == REASON_UNREAPED)
            say(out, "for its own thread to pick up the finished I/O");
        else if (culprit)
            say(out, "for a CPU, which %s was using", phrase_process(culprit).text);
        else
            say(out, "for a CPU");
        break;
    case STAGE_JOURNAL:
        say_journal(out, inquiry);
        break;
    case STAGE_PEER:
        say(out, "%s", phrase_peer_wait(main).text);
        break;
    case STAGE_MEMORY:
        say(out, "in %s", reason_words(main->reason));
        if (culprit)
            say(out, "; %s had most of the dirty pages, %s", phrase_process(culprit).text,
                format_size(blame->rivals.rival.bytes).text);
        break;
    case STAGE_THROTTLE:
        say(out, "before it was let through to %s, ", device_words(main->bio).text);
        say_place(out, main);
        if (inquiry->culprit.cgroup && inquiry->culprit.cgroup->path)
            say(out, " in %s", inquiry->culprit.cgroup->path);
        else
            say_rivals(out, &blame->rivals, " behind");
        break;
    case STAGE_STACKING:
        say_place(out, main);
        say(out, ", with nothing outstanding on the devices beneath");
        break;
    case STAGE_QUEUE:
        say_place(out, main);
        say_rivals(out, &blame->rivals, " behind");
        break;
    case STAGE_DEVICE:
        say_device(out, blame);
        break;
    case STAGE_FLUSH:
        say_place(out, main);
        break;
    default:
        say(out, "for %s", reason_words(main->reason));
        if (culprit)
            say(out, "%s %s", main->reason == REASON_DIRECT_DRAIN ? ", by" : ", held by",
                phrase_process(culprit).text);
        else if (main->reason == REASON_FROZEN && main->other)
            say(out, ", until %s thawed it", phrase_process(main->other->process).text);
        if (main->reason == REASON_LOCK && main->stack) {
            say(out, ",");
            say_function(out, main->stack);
        }
        break;
    }
}

/* The one whose bio the call waited for in the end, itself or through others. May be NULL. */
static const struct blame *last_on_device(const struct inquiry *inquiry)
{
    const struct blame *last = &inquiry->blames[inquiry->blame_count - 1];
    bool is_below = last->stage == STAGE_DEVICE || last->stage == STAGE_FLUSH ||
                    last->stage == STAGE_STACKING || last->stage == STAGE_QUEUE;

    return is_below && last->main.longest.bio ? last : NULL;
}

static void say_flush_beside(struct sentence out, const struct bio *flush)
{
    const struct thread *asker = flush ? flush->root->submitter : NULL;

    if (flush)
        say(out, "; meanwhile %s was flushing its cache", flush->device->name);
    if (asker)
        say(out, " for %s", phrase_process(asker->process).text);
}

/* Returns advice that outranks the stage's, or NULL. */
static const char *say_beneath(struct sentence out, const struct inquiry *inquiry,
                               const struct model *model)
{
    const struct blame *blame = last_on_device(inquiry);
    uint64_t now_ns = model_audit(model)->duration_ns;

    if (!blame)
        return NULL;

    const struct bio *bio = blame->main.longest.bio;
    struct slow_member slow = slow_member_above(bio, now_ns);
    struct setback setback = {SETBACK_NONE};

    if (blame->stage != STAGE_QUEUE)
        setback = setback_of(bio, blame->stage == STAGE_FLUSH, now_ns);
    if (setback.kind)
        say(out, "; %s", setback.words.text);
    else if (blame->stage == STAGE_QUEUE || blame->stage == STAGE_DEVICE)
        say_flush_beside(out, flush_in_the_way(model, &blame->main.longest));
    if (slow.member)
        say(out, "; %s was the slowest member of %s, whose others took at most %s",
            slow.member->name, slow.array->name, format_duration(slow.others_ns).text);
    if (setback_advice(setback.kind) || !slow.member || blame->rivals.rival.process)
        return setback_advice(setback.kind);
    return "One member holds up the whole array. Check that one's health, path and other users.";
}

static void say_cycle(struct sentence out, const struct inquiry *inquiry)
{
    size_t first = 0;

    while (inquiry->blames[first].thread != inquiry->cycle)
        first++;
    say(out, ". These wait for each other in a cycle:");
    for (size_t i = first; i < inquiry->blame_count; i++)
        say(out, " %s ->", phrase_peer(inquiry->blames[i].thread).text);
    say(out, " %s", phrase_peer(inquiry->cycle).text);
}

/* What the last of the peers was waiting for itself. */
static void say_chain_end(struct sentence out, const struct inquiry *inquiry)
{
    size_t index = chain_past_peers(inquiry);

    if (inquiry->cycle)
        say_cycle(out, inquiry);
    if (index == inquiry->blame_count)
        return;

    struct inquiry rest = inquiry_from(inquiry, index);
    const struct blame *blame = &rest.blames[0];
    struct phrase call = phrase_blamed_call(blame);
    struct short_text time = format_duration(blame->stage_ns);

    if (index > 1)
        say(out, ", and through it for %s", phrase_peer(blame->thread).text);
    if (blame->stage == STAGE_CPU) {
        say(out, ", which was running for %s", time.text);
    } else if (blame->stage != STAGE_UNKNOWN) {
        say(out, ", which%s%s%s waited %s ", *call.text ? ", in " : "", call.text,
            *call.text ? "," : "", time.text);
        say_wait(out, &rest);
    } else if (*call.text) {
        say(out, ", which was in %s", call.text);
    }
}

static void write_verdict(struct sentence out, const struct inquiry *inquiry)
{
    const struct blame *blame = &inquiry->blames[0];
    const struct charge *main = &blame->main.longest;
    struct short_text time = format_duration(blame->stage_ns);

    if (blame->stage == STAGE_CPU) {
        say(out, "It spent %s running in the kernel, not waiting", time.text);
    } else if (blame->stage == STAGE_UNKNOWN) {
        say(out, "The trace does not explain %s of it", time.text);
        if (main->reason == REASON_UNSEEN_IO)
            say(out, ": it waited for I/O that began earlier, went to a device that was not "
                     "traced, or is held by a cgroup's limit");
        else if (main->reason == REASON_NO_EVIDENCE || main->reason == REASON_END_UNSEEN)
            say(out, ": %s", reason_words(main->reason));
        if (main->stack) {
            say(out, "; it was asleep");
            say_function(out, main->stack);
        }
    } else {
        say(out,
            inquiry->call->completion == COMPLETION_PENDING ? "It has been waiting %s "
                                                            : "It waited %s ",
            time.text);
        say_wait(out, inquiry);
    }
    if (blame->stage == STAGE_PEER)
        say_chain_end(out, inquiry);
}

void verdict_write(struct explanation *explanation, const struct account *account,
                   const struct inquiry *inquiry)
{
    for (enum stage stage = 0; stage < STAGE_COUNT; stage++)
        if (account->stages[stage])
            write_note((struct sentence){explanation->notes[stage], sizeof(explanation->notes[0])},
                       account, stage);
    for (size_t i = 1; i < inquiry->blame_count; i++)
        write_link(&explanation->chain[explanation->chain_length++], &inquiry->blames[i],
                   inquiry->blames[i - 1].stage == STAGE_PEER);

    struct sentence verdict = {explanation->verdict, sizeof(explanation->verdict)};

    write_verdict(verdict, inquiry);
    explanation->advice = say_beneath(verdict, inquiry, account->model);
    say(verdict, ".");
    if (!explanation->advice)
        explanation->advice = advice_for(inquiry, explanation->ends_in_storage);
}
