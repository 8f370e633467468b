/* Block events as blkparse prints them by default. */
#pragma once

#include "base/map.h"
#include "model/model.h"
#include "output/format/writer.h"

/* A zeroed one is ready. */
struct blkparse_lines {
    struct map sequences; /* the latest number on each device and CPU */
};

/*
 * Give it every event, because blkparse numbers the lines that it hides too. Those that blktrace
 * does not have are passed over.
 */
void blkparse_lines_add(struct blkparse_lines *lines, struct writer *out, const struct event *event,
                        const struct event_subject *subject, bool shown);

void blkparse_lines_free(struct blkparse_lines *lines);
