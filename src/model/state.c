#include "model/state.h"

/* A damaged or hostile trace must not make these lists grow without end. */
enum {
    MAX_LOSS_KINDS = 256,
    MAX_NOTICES = 64
};

static bool text_equals(const char *text, struct blob other)
{
    return strlen(text) == other.size && (!other.size || memcmp(text, other.data, other.size) == 0);
}

void model_count_loss(struct model *model, enum loss_reason reason, struct blob what,
                      uint64_t count)
{
    model->audit.lost_total += count;
    vec_for_each (loss, &model->audit.losses)
        if (loss->reason == reason && text_equals(loss->what, what)) {
            loss->count += count;
            return;
        }
    if (model->audit.losses.count >= MAX_LOSS_KINDS)
        return;

    vec_push(&model->audit.losses, (struct loss){(uint8_t)reason, blob_copy(what), count});
}

void model_add_notice(struct model *model, struct blob text)
{
    vec_for_each (notice, &model->audit.notices)
        if (text_equals(*notice, text))
            return;
    if (model->audit.notices.count < MAX_NOTICES)
        vec_push(&model->audit.notices, blob_copy(text));
}
