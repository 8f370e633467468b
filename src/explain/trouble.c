#include "explain/trouble.h"

#include "base/span.h"
#include "explain/commands.h"

/* The share of a command's time that retries must take to be what made it slow. */
enum {
    RETRY_SHARE_DIVISOR = 4
};

static bool retries_cost_much(const struct driver_command *command)
{
    const struct attempt *last = last_attempt(command);

    if (command->attempt_count < 2 || last->dispatch_ns == NO_TIME)
        return false;
    return last->end == ATTEMPT_OPEN ||
           last->dispatch_ns - command->first_ns >=
               (last->end_ns - command->first_ns) / RETRY_SHARE_DIVISOR;
}

static enum trouble_kind trouble_of(const struct driver_command *command)
{
    const struct attempt *last = last_attempt(command);

    if (last && attempt_met_bad_medium(last))
        return TROUBLE_MEDIUM;
    if (command->timeouts)
        return TROUBLE_TIMEOUT;
    if (command_failed(command))
        return TROUBLE_FAILURE;
    /* One that was requeued and still waits has had no second attempt yet. */
    if (last && command->completion == COMPLETION_PENDING && last->end != ATTEMPT_OPEN &&
        !attempt_is_good(last))
        return TROUBLE_RETRIES;
    return retries_cost_much(command) ? TROUBLE_RETRIES : TROUBLE_NONE;
}

struct command_trouble gravest_trouble(const struct bio *bio, bool of_flush)
{
    struct command_trouble gravest = {TROUBLE_NONE};

    for (size_t i = 0; i < ARRAY_SIZE(bio->commands); i++) {
        if ((i != BIO_COMMAND_DATA) != of_flush)
            continue;
        for (const struct driver_command *command = bio->commands[i]; command;
             command = command->earlier) {
            enum trouble_kind kind = command->id ? trouble_of(command) : TROUBLE_NONE;

            if (kind && kind >= gravest.kind)
                gravest = (struct command_trouble){kind, command};
        }
    }
    return gravest;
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
