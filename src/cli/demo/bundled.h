/* recording.iotrail, a run of the demo that scripts/record-demo made. The build embeds it. */
#pragma once

#include <stddef.h>

extern const unsigned char demo_recording[];
extern const size_t demo_recording_size;
