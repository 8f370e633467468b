#include "explain/setbacks.h"

#include <stdio.h>

#include "explain/bio_search.h"
#include "explain/command_words.h"

/* The share of a command's time that retries must take to be what made it slow. */
enum {
    RETRY_SHARE_DIVISOR = 4
};

static const struct attempt *first_timeout(const struct driver_command *command)
{
    for (uint32_t i = 0; i < command->attempt_count; i++)
        if (command->attempts[i].end == ATTEMPT_TIMED_OUT)
            return &command->attempts[i];
    return NULL;
}

static bool retries_cost_much(const struct driver_command *command, uint64_t now_ns)
{
    const struct attempt *last = last_attempt(command);

    if (command->attempt_count < 2 || last->dispatch_ns == NO_TIME)
        return false;
    return last->dispatch_ns - command->first_ns >=
           (MIN(last->end_ns, now_ns) - command->first_ns) / RETRY_SHARE_DIVISOR;
}

static enum setback_kind kind_of(const struct driver_command *command, uint64_t now_ns)
{
    const struct attempt *last = last_attempt(command);

    if (last && attempt_met_bad_medium(last))
        return SETBACK_MEDIUM;
    if (command->timeouts)
        return SETBACK_TIMEOUT;
    if (command_failed(command))
        return SETBACK_FAILURE;
    /* One that was requeued and still waits has had no second attempt yet. */
    if (last && command->completion == COMPLETION_PENDING && last->end != ATTEMPT_OPEN &&
        !attempt_is_good(last))
        return SETBACK_RETRY;
    return retries_cost_much(command, now_ns) ? SETBACK_RETRY : SETBACK_NONE;
}

static void append(struct phrase *phrase, const char *first, const char *second)
{
    strncat(phrase->text, first, sizeof(phrase->text) - 1 - strlen(phrase->text));
    strncat(phrase->text, second, sizeof(phrase->text) - 1 - strlen(phrase->text));
}

static void say_timeout(struct phrase *words, const struct driver_command *command)
{
    const struct attempt *timeout = first_timeout(command);

    append(words, "hit ",
           command->timeouts == 1 ? "a timeout"
                                  : phrase_count(command->timeouts, "timeout", "timeouts").text);
    if (command->timeouts == 1 && timeout && timeout->dispatch_ns != NO_TIME)
        append(words, " after ", format_duration(timeout->end_ns - timeout->dispatch_ns).text);
    if (command->recoveries)
        append(words, ", which woke the error handler", "");
    if (command_failed(command))
        append(words, ", and failed", "");
    else if (command->retries)
        append(words, ", and needed ", phrase_count(command->retries, "retry", "retries").text);
}

static struct phrase describe(const struct driver_command *command, enum setback_kind kind)
{
    struct short_text name = command_type_name(command_type_of(command));
    struct phrase words;

    snprintf(words.text, sizeof(words.text), "the %s%scommand ", name.text,
             name.text[0] ? " " : "");
    if (kind == SETBACK_TIMEOUT) {
        say_timeout(&words, command);
    } else if (kind == SETBACK_RETRY) {
        append(&words, "needed ", phrase_count(MAX(command->retries, 1), "retry", "retries").text);
        append(&words, " (", phrase_attempt(command, command->attempts).text);
        append(&words, ")", "");
    } else if (!command->attempt_count) {
        append(&words, "was rejected", "");
    } else {
        const struct attempt *last = last_attempt(command);

        append(&words, kind == SETBACK_MEDIUM && !last->has_sense ? "met a medium error" : "failed",
               "");
        append(&words, " (", phrase_attempt(command, last).text);
        append(&words, ")", "");
        if (command->retries)
            append(&words, " after ", phrase_count(command->retries, "retry", "retries").text);
    }
    return words;
}

struct setback setback_of(const struct bio *bio, bool of_flush, uint64_t now_ns)
{
    const struct driver_command *gravest = NULL;
    struct setback setback = {SETBACK_NONE};

    for (size_t i = 0; i < ARRAY_SIZE(bio->commands); i++) {
        if ((i != BIO_COMMAND_DATA) != of_flush)
            continue;
        for (const struct driver_command *command = bio->commands[i]; command;
             command = command->earlier) {
            enum setback_kind kind = command->id ? kind_of(command, now_ns) : SETBACK_NONE;

            if (kind && kind >= setback.kind) {
                setback.kind = kind;
                gravest = command;
            }
        }
    }
    if (gravest)
        setback.words = describe(gravest, setback.kind);
    return setback;
}

const char *setback_advice(enum setback_kind kind)
{
    switch (kind) {
    case SETBACK_MEDIUM:
        return "The medium has bad blocks. Copy the data off, read the drive's SMART data, and "
               "replace it.";
    case SETBACK_TIMEOUT:
        return "The device or its path stopped answering. Look for resets in the kernel log, and "
               "check the cables, the fabric and the firmware.";
    case SETBACK_RETRY:
        return "The device or its adapter turns commands away. 'iotrail commands --errors' shows "
               "how often; if it is busy, lower its queue depth.";
    default:
        return NULL;
    }
}

static uint64_t age_ns(const struct bio *bio, uint64_t now_ns)
{
    return span_ns((struct span){bio->queue_ns, MIN(bio->complete_ns, now_ns)});
}

struct slow_member slow_member_above(const struct bio *bio, uint64_t now_ns)
{
    for (; bio->parent; bio = bio->parent) {
        struct slow_member slow = {bio->parent->device,
                                   device_member_on(bio->parent->device, bio->device)};
        bool has_others = false;

        for (const struct bio *other = bio->parent->first_child; other;
             other = other->next_sibling) {
            if (other->device == bio->device || other->op != bio->op ||
                other->completion == COMPLETION_LOST)
                continue;
            has_others = true;
            slow.others_ns = MAX(slow.others_ns, age_ns(other, now_ns));
        }
        if (has_others && age_ns(bio, now_ns) >= 2 * slow.others_ns)
            return slow;
    }
    return (struct slow_member){0};
}

struct flush_search {
    const struct charge *charge;
    const struct bio *found;
};

static void note_flush(struct bio *bio, void *context)
{
    struct flush_search *search = context;
    const struct charge *charge = search->charge;

    if (search->found || bio->device != charge->bio->device || bio->root == charge->bio->root)
        return;
    for (size_t i = 0; i < ARRAY_SIZE(bio->flushes); i++) {
        const struct flush_leg *leg = &bio->flushes[i];

        if (leg->io_id && 2 * span_ns(span_clip(charge->span, leg->issue_ns, leg->complete_ns)) >=
                              span_ns(charge->span))
            search->found = bio;
    }
}

const struct bio *flush_in_the_way(const struct model *model, const struct charge *charge)
{
    struct flush_search search = {charge};

    for_bios_during(model, charge->span, note_flush, &search);
    return search.found;
}
