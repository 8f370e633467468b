/*
 * Whose fault time on a shared device is. It belongs to those who kept the device busy, and to the
 * device only if nobody did, or if it was slow for its load.
 */
#pragma once

#include "explain/cause.h"

/* Each sets the cause's culprit and load. */
void blame_for_queue(const struct model *model, struct cause *cause);
void blame_for_service(const struct model *model, struct cause *cause);
void blame_for_flush(const struct model *model, struct cause *cause);

/* For time that is the device's own, whatever else it had to do. */
void blame_device(const struct model *model, struct cause *cause);
