/* Time inside a device that is built on others, while none of those works for it. */
#include "explain/reasons/conditions.h"
#include "explain/reasons/families.h"
#include "explain/reasons/rivals.h"

static const struct reason stacking_suspended = {
    .id = "stacking.suspended",
    .stage = STAGE_STACKING,
    .text = "a suspended dm device",
    .sentence = "inside {device}, which was suspended",
    .advice = (const struct advice[]){{NULL, "Resume it with 'dmsetup resume'."}, {0}},
};

static void blame_dm(const struct model *model, struct cause *cause)
{
    blame_device(model, cause);
    if (!cause->bio->first_child && cause->bio->completion == COMPLETION_PENDING &&
        device_setting_has(model, cause->device, "suspended", "1"))
        cause->reason = &stacking_suspended;
}

const struct reason stacking_dm = {
    .id = "stacking.dm",
    .stage = STAGE_STACKING,
    .text = "a dm target",
    .sentence = "inside {device}",
    .blame = blame_dm,
};

const struct reason stacking_md = {
    .id = "stacking.md",
    .stage = STAGE_STACKING,
    .text = "an md array",
    .sentence = "inside {device}",
    .blame = blame_device,
};

const struct reason stacking_driver = {
    .id = "stacking.driver",
    .stage = STAGE_STACKING,
    .text = "another driver that passes I/O on",
    .sentence = "inside {device}",
    .blame = blame_device,
};

const struct reason *const stacking_reasons[] = {
    &stacking_dm, &stacking_suspended, &stacking_md, &stacking_driver, NULL,
};
