#include "explain/reason_table.h"

#include "event/schema.h"
#include "explain/reasons/families.h"
#include "model/bio_facts.h"

static const struct reason *const *const families[] = {
    cpu_reasons,   lock_reasons,     journal_reasons,  memory_reasons,
    peer_reasons,  throttle_reasons, stacking_reasons, queue_reasons,
    block_reasons, server_reasons,   unknown_reasons,
};

/* The scheduler's and the locks' own functions, which only some kernels and tracers show. */
#define PERCPU_FRAMES "percpu_rwsem_wait __percpu_down_read percpu_down_read percpu_down_write"
#define SLEEPING_FRAMES                                                                         \
    "__schedule schedule schedule_timeout io_schedule io_schedule_timeout rt_mutex_schedule "   \
    "schedule_preempt_disabled rwsem_down_read_slowpath rwsem_down_write_slowpath down_read "   \
    "down_write down_read_killable down_write_killable __mutex_lock __mutex_lock_slowpath "     \
    "mutex_lock mutex_lock_killable rwbase_write_lock __rwbase_read_lock "                      \
    "rt_mutex_slowlock_block __rt_mutex_slowlock __rt_mutex_slowlock_locked rt_mutex_slowlock " \
    "__mutex_lock_common " PERCPU_FRAMES

_Static_assert((int)MATCH_COUNT <= STACK_MATCHES, "a stack remembers a row for each kind of match");

const struct reason *reason_at(size_t index)
{
    for (size_t family = 0; family < ARRAY_SIZE(families); family++)
        for (const struct reason *const *row = families[family]; *row; row++)
            if (!index--)
                return *row;
    return NULL;
}

/* `names` are separated by spaces. */
static bool is_among(struct blob frame, const char *names)
{
    for (const char *name = names; *name; name += *name == ' ') {
        size_t length = strcspn(name, " ");

        if (length == frame.size && memcmp(name, frame.data, length) == 0)
            return true;
        name += length;
    }
    return false;
}

/* Takes the first frame off the text. It is empty after the last. */
static struct blob next_frame(const char **frames)
{
    struct blob frame = {*frames, (uint32_t)strcspn(*frames, ";")};

    *frames += frame.size + (frame.data[frame.size] == ';');
    return frame;
}

struct blob stack_function(const struct stack *stack)
{
    const char *frames = stack ? stack->frames : "";
    struct blob frame;

    while ((frame = next_frame(&frames)).size && is_among(frame, SLEEPING_FRAMES))
        ;
    return frame;
}

bool stack_has(const struct stack *stack, const char *names)
{
    const char *frames = stack ? stack->frames : "";

    for (struct blob frame; (frame = next_frame(&frames)).size;)
        if (is_among(frame, names))
            return true;
    return false;
}

static void match_frame(struct stack_matches *matches, struct blob frame, bool wants_lock)
{
    for (size_t family = 0; family < ARRAY_SIZE(families); family++) {
        for (const struct reason *const *row = families[family]; *row; row++) {
            enum frame_match match = (*row)->match;
            bool is_lock = match == MATCH_LOCK || match == MATCH_PERCPU_LOCK;

            if ((*row)->frames && !matches->rows[match] && (wants_lock || !is_lock) &&
                is_among(frame, (*row)->frames))
                matches->rows[match] = *row;
        }
    }
}

/* Each distinct stack is looked up once. */
static const struct stack_matches *matches_of(const struct stack *stack)
{
    static const struct stack_matches none;

    if (!stack || stack->matches->known)
        return stack ? stack->matches : &none;

    struct stack_matches *matches = stack->matches;
    const char *function = stack_function(stack).data;
    const char *frames = stack->frames;

    matches->known = true;
    for (struct blob frame; (frame = next_frame(&frames)).size;) {
        matches->on_percpu_lock |= is_among(frame, PERCPU_FRAMES);
        match_frame(matches, frame, frame.data == function);
    }
    return matches;
}

static const struct reason *row_for(const struct stack_matches *matches, enum frame_match match,
                                    const struct wait *wait)
{
    const struct reason *row = matches->rows[match];

    return row && (!row->when || row->when(wait)) ? row : NULL;
}

static struct recognition recognise_lock(const struct stack_matches *matches,
                                         const struct wait *wait)
{
    const struct reason *row;

    if (wait->hint == WAIT_HINT_FREEZE || matches->on_percpu_lock) {
        row = row_for(matches, MATCH_PERCPU_LOCK, wait);
        return (struct recognition){row ? row : &lock_kernel, row ? BASIS_STACK : BASIS_IDENTITY};
    }
    row = row_for(matches, MATCH_LOCK, wait);
    if (wait->hint == WAIT_HINT_LOCK)
        return (struct recognition){row ? row : &lock_kernel, BASIS_IDENTITY};
    /* Where contention is not traced: these functions sleep on nothing else. */
    if (!(wait->flags & WAIT_IO) && wait->waker && !(wait->waker->process->flags & TASK_KERNEL))
        return (struct recognition){row, BASIS_STACK};
    return (struct recognition){0};
}

struct recognition recognise_sleep(const struct wait *wait)
{
    if (wait->for_peer)
        return (struct recognition){reason_of_peer_wait(wait),
                                    wait->peer_inferred ? BASIS_TIMING : BASIS_IDENTITY};
    if (reason_of_known_lock(wait))
        return (struct recognition){reason_of_known_lock(wait), BASIS_IDENTITY};

    const struct stack_matches *matches = matches_of(wait->stack);
    bool by_jbd2 = !(wait->flags & WAIT_IO) && thread_is_jbd2(wait->waker);
    const struct reason *row = row_for(matches, MATCH_OPERATION, wait);

    if (row)
        return (struct recognition){row, by_jbd2 && row->stage == STAGE_JOURNAL ? BASIS_IDENTITY
                                                                                : BASIS_STACK};

    struct recognition lock = recognise_lock(matches, wait);

    if (lock.reason)
        return lock;
    row = row_for(matches, MATCH_WAIT, wait);
    if (!row && by_jbd2)
        return (struct recognition){&journal_ext4_commit, BASIS_IDENTITY};
    /* Another's bio that merely ended at the right moment is weaker evidence than a stack. */
    if (!row && (!wait->bio || wait->join == JOIN_TIMING || !(wait->flags & WAIT_IO)))
        row = row_for(matches, MATCH_CONTEXT, wait);
    if (!row)
        return (struct recognition){reason_of_remote_wait(wait), BASIS_TIMING};
    return (struct recognition){row, BASIS_STACK};
}

const struct reason *reason_of_admission(const struct wait *wait)
{
    const struct reason *row = row_for(matches_of(wait->stack), MATCH_WAIT, wait);

    return row && (row->stage == STAGE_THROTTLE || row->stage == STAGE_QUEUE) ? row : &queue_tag;
}

const struct reason *throttle_holding(const struct bio *bio)
{
    const struct thread *submitter = bio->submitter;
    const struct wait *wait =
        submitter && submitter->asleep ? &deque_last(&submitter->waits) : NULL;

    if (!wait || wait->join != JOIN_ADMISSION || bio_admitted_ns(bio) != NO_TIME)
        return NULL;

    const struct reason *reason = reason_of_admission(wait);

    return reason->stage == STAGE_THROTTLE ? reason : NULL;
}
