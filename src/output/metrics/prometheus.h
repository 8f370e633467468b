/* A summary in Prometheus's text format. */
#pragma once

#include "event/summary.h"
#include "output/format/writer.h"
#include "stats/stall_counts.h"

#define PROMETHEUS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

void prometheus_write(struct writer *out, const struct summary_snapshot *snapshot);

/* What `watch` adds. */
void prometheus_write_stalls(struct writer *out, const struct stall_counts *counts,
                             const struct watch_status *status);
