/* Requests: joined to their bios at issue, and followed through requeues and flush sequences. */
#pragma once

#include "model/state.h"

void request_give_up(struct model *model, uint64_t token);
void on_request_step(struct model *model, const struct event *event);
void on_request_merge(struct model *model, const struct block_event *event);
void on_complete(struct model *model, const struct event *event);
void requests_finish(struct model *model);
