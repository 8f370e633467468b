/* A request on the device, and in a cache flush. */
#include "explain/reasons/device_advice.h"
#include "explain/reasons/families.h"
#include "explain/reasons/rivals.h"
#include "explain/trouble.h"

const struct reason device_io = {
    .id = "device.io",
    .stage = STAGE_DEVICE,
    .text = "the device",
    .sentence = "for {device} {service}[, {company}]",
    .blame = blame_for_service,
    .advice = shared_device_advice,
};

static const struct reason device_metadata_read = {
    .id = "device.metadata_read",
    .stage = STAGE_DEVICE,
    .text = "reading a directory, an inode or other metadata that was not cached",
    .sentence = "for {device} to read filesystem metadata that was not cached[, {company}]",
    .blame = blame_for_service,
    .advice = shared_device_advice,
};

static const struct reason device_retries = {
    .id = "device.retries",
    .stage = STAGE_DEVICE,
    .text = "a command that was turned away and sent again",
    .sentence = "for {device} {service}",
    .blame = blame_device,
    .advice = (const struct advice[]){{NULL, COMMANDS_ADVICE}, {0}},
};

static const struct reason device_failure = {
    .id = "device.failure",
    .stage = STAGE_DEVICE,
    .text = "a command that failed",
    .sentence = "for {device} {service}",
    .blame = blame_device,
    .advice = (const struct advice[]){{NULL, COMMANDS_ADVICE}, {0}},
};

const struct reason device_timeout = {
    .id = "device.timeout",
    .stage = STAGE_DEVICE,
    .text = "a command that timed out",
    .sentence = "for {device} {service}",
    .blame = blame_device,
    .advice = (const struct advice[]){{NULL, TIMEOUT_ADVICE}, {0}},
};

const struct reason device_medium_error = {
    .id = "device.medium_error",
    .stage = STAGE_DEVICE,
    .text = "a command that met a medium error",
    .sentence = "for {device} {service}",
    .blame = blame_device,
    .advice =
        (const struct advice[]){
            {NULL, "The medium has bad blocks. The drive's SMART data says how many."},
            {0},
        },
};

const struct reason flush_cache = {
    .id = "flush.cache",
    .stage = STAGE_FLUSH,
    .text = "a cache flush",
    .sentence = "for {device} to flush its cache[, {company}]",
    .blame = blame_for_flush,
    .advice = shared_device_advice,
};

const struct reason *reason_on_device(const struct bio *bio)
{
    static const struct reason *const by_trouble[] = {
        [TROUBLE_NONE] = &device_io,
        [TROUBLE_RETRIES] = &device_retries,
        [TROUBLE_FAILURE] = &device_failure,
        [TROUBLE_TIMEOUT] = &device_timeout,
        [TROUBLE_MEDIUM] = &device_medium_error,
    };

    unsigned trouble = bio->commands[BIO_COMMAND_DATA] ? gravest_trouble(bio, false).kind : 0;

    if (!trouble && bio->root->op == OP_READ && bio->root->content == CONTENT_METADATA)
        return &device_metadata_read;
    return by_trouble[trouble];
}

const struct reason *const block_reasons[] = {
    &device_io,      &device_metadata_read, &device_retries, &device_failure,
    &device_timeout, &device_medium_error,  &flush_cache,    NULL,
};
