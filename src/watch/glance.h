/* A sample for `top`, made of what `watch` knows. */
#pragma once

#include "watch/meter.h"
#include "watch/watcher.h"

/*
 * Completes a sample that has its times, `quick_ns` and `stall_ns`. Returns the model that it
 * points into, which is to be freed after it.
 */
struct retelling glance_take(const struct watcher *watcher, struct meter *meter,
                             const struct sampler_options *options, struct sample *sample);
