/* Devices, how they are stacked, and the filesystems on them. */
#pragma once

#include "model/state.h"

/* The `_for` functions make what is not known yet, and return NULL for zero. */
struct device *device_for_another(struct model *model, uint32_t number);

static inline struct device *device_for(struct model *model, uint32_t number)
{
    struct device *last = model->last_device;

    return LIKELY(last && last->number == number) ? last : device_for_another(model, number);
}

struct filesystem *filesystem_for(struct model *model, uint32_t number);
void on_device(struct model *model, const struct event *event);
void on_mount(struct model *model, const struct mount_event *event);
void devices_free(struct model *model);
