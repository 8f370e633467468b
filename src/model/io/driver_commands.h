/* The life of a SCSI or NVMe command, as its driver's events tell it. */
#pragma once

#include "model/state.h"

void on_command_sent(struct model *model, uint64_t token);
void on_cdb(struct model *model, const struct cdb_event *event);
void on_scsi_step(struct model *model, const struct event *event);
void on_scsi_recovery(struct model *model, uint32_t host);
void on_nvme_step(struct model *model, const struct event *event);
void driver_commands_finish(struct model *model);
