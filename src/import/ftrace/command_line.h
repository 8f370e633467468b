/* The text of the SCSI and NVMe tracepoints, as the kernel prints it or as raw fields. */
#pragma once

#include "event/protocols/scsi.h"
#include "import/input/scan.h"

/* No line names a block device, so each has the number that it would have without a disk. */
struct command_line {
    enum event_kind kind;
    union {
        struct scsi_event scsi;
        struct nvme_event nvme;
    };
    struct cdb cdb;
    int64_t tag; /* SCSI: the driver's; negative where the kernel does not tell */
};

bool command_line_kind(struct scan name, enum event_kind *kind);

/* `line->kind` says which it is. */
bool command_line_scan(struct scan text, struct command_line *line);
