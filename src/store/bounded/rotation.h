/* Records into files of bounded size, each a complete trace. */
#pragma once

#include "event/source.h"
#include "store/bounded/series.h"

struct rotation_options {
    struct trace_series series;
    uint64_t file_bytes;
    bool one_file; /* stop when the first is full */
};

struct rotation;

/* Creates the first file. The functions below are as those of a trace_writer. */
int rotation_open(const struct trace_info *info, const struct rotation_options *options,
                  struct rotation **rotation, struct error *error);
int rotation_append(struct rotation *rotation, const struct event_batch *batch,
                    struct error *error);
int rotation_tick(struct rotation *rotation, struct error *error);
int rotation_finish(struct rotation *rotation, struct error *error);
void rotation_free(struct rotation *rotation);

/* With `one_file`: it is complete, and further events are passed over. */
bool rotation_is_full(const struct rotation *rotation);
