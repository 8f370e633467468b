#include "capture/machine/dm_targets.h"

#include <fcntl.h>
#include <linux/dm-ioctl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/text.h"
#include "event/vocabulary.h"

/* A longer table gives the types of its first hundred targets or so. */
enum {
    REPLY_BYTES = 16384
};

/*
 * The reply has a line of text for each target. A table's arguments can hold keys, and a thin
 * pool's usual status waits for its metadata disk; the lines made for IMA do neither.
 */
static bool ask_status(uint32_t device, struct dm_ioctl *request)
{
    int control = open("/dev/" DM_DIR "/" DM_CONTROL_NODE, O_RDONLY | O_CLOEXEC);

    if (control < 0)
        return false;
    *request = (struct dm_ioctl){
        .version = {DM_VERSION_MAJOR},
        .data_size = REPLY_BYTES,
        .dev = makedev(DEVICE_MAJOR(device), DEVICE_MINOR(device)),
        .flags = DM_IMA_MEASUREMENT_FLAG | DM_NOFLUSH_FLAG,
    };

    bool answered = ioctl(control, DM_TABLE_STATUS, request) == 0;

    close(control);
    return answered;
}

bool dm_read_targets(uint32_t device, char *text, size_t size)
{
    union {
        struct dm_ioctl header;
        char bytes[REPLY_BYTES];
    } reply = {.bytes = {0}};
    size_t next = 0;

    text[0] = '\0';
    if (!ask_status(device, &reply.header))
        return false;
    for (uint32_t i = 0; i < reply.header.target_count; i++) {
        struct dm_target_spec target;

        if (reply.header.data_start + next + sizeof(target) > sizeof(reply))
            break;
        memcpy(&target, reply.bytes + reply.header.data_start + next, sizeof(target));
        target.target_type[sizeof(target.target_type) - 1] = '\0';
        if (target.target_type[0] && !text_has_item(text, ',', target.target_type))
            text_add_item(text, size, ",", target.target_type);
        if (target.next <= next)
            break;
        next = target.next;
    }
    return text[0];
}
