/* The description of screen(1)'s terminal, as a line that TERMINFO takes. The build embeds it. */
#pragma once

#include <stddef.h>

extern const unsigned char screen_terminfo[];
extern const size_t screen_terminfo_size;
