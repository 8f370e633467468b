#include "model/evidence/ended_bios.h"

enum {
    MAX_ENDED_BIOS = 1 << 15
};

static void drop_oldest(struct ended_bios *ended)
{
    bio_release(deque_at(&ended->bios, 0));
    deque_drop_first(&ended->bios);
}

void ended_bios_add(struct ended_bios *ended, struct bio *bio)
{
    if (deque_size(&ended->bios) >= MAX_ENDED_BIOS) {
        ended->dropped_ns = deque_at(&ended->bios, 0)->complete_ns;
        drop_oldest(ended);
    }
    ended->longest_ns =
        MAX(deque_size(&ended->bios) ? ended->longest_ns : 0, bio->complete_ns - bio->queue_ns);
    deque_push(&ended->bios, bio_hold(bio));
}

void ended_bios_trim(struct ended_bios *ended, uint64_t horizon_ns)
{
    while (deque_size(&ended->bios) && deque_at(&ended->bios, 0)->complete_ns < horizon_ns)
        drop_oldest(ended);
}

size_t ended_bios_after(const struct ended_bios *ended, uint64_t time_ns)
{
    size_t high = deque_size(&ended->bios);
    size_t low = high && deque_last(&ended->bios)->complete_ns <= time_ns ? high : 0;

    while (low < high) {
        size_t middle = (low + high) / 2;

        if (deque_at(&ended->bios, middle)->complete_ns <= time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct bio *ended_bios_find(const struct ended_bios *ended, struct span span, bio_test *test,
                            const void *context)
{
    for (size_t i = ended_bios_after(ended, span.to_ns); i-- > 0;) {
        struct bio *bio = deque_at(&ended->bios, i);

        if (bio->complete_ns <= span.from_ns)
            break;
        if (test(bio, context))
            return bio;
    }
    return NULL;
}

void ended_bios_free(struct ended_bios *ended)
{
    ended_bios_trim(ended, NO_TIME);
    deque_free(&ended->bios);
}
