/* Ties commands to the requests that they serve, and through those to bios and calls. */
#pragma once

#include "model/state.h"

void driver_command_find_request(struct model *model, struct driver_command *command);
void driver_commands_note_request(struct model *model, struct io *io, const struct event *event);
struct bio *bio_about_to_be_sent(struct model *model, uint64_t token);
void on_md_flush(struct model *model, const struct block_event *event);
void on_command_link(struct model *model, const struct block_event *event);
struct bio *passthrough_bio(struct model *model, const struct block_event *event);
void driver_command_end(struct model *model, struct driver_command *command,
                        enum completion completion);
