/* An event's line, and the further lines that a mail program or a terminal has broken it into. */
#pragma once

#include "base/vec.h"
#include "import/input/lines.h"

/* A zeroed one is empty. */
struct wrapped {
    VEC(char) text;
    unsigned lines;
    uint64_t first_number;
    bool indented;
    size_t last_width; /* of the latest part, with its blanks */
    bool last_padded;
};

static inline struct scan wrapped_text(const struct wrapped *wrapped)
{
    return (struct scan){wrapped->text.items, wrapped->text.items + wrapped->text.count};
}

void wrapped_start(struct wrapped *wrapped, const struct line *line);

/* Whether `line` reads as more of the event, even though the event may be valid without it. */
bool wrapped_goes_on(const struct wrapped *wrapped, const struct line *line);

/*
 * For a break between words. False when there is no room, or a blank might cut a word in two:
 * any that a number continues, or where `maybe_mid_word`, one within a name too.
 */
bool wrapped_add_words(struct wrapped *wrapped, const struct line *line, bool maybe_mid_word);

/* For a break at a fixed column. False when there is no room. */
bool wrapped_add_rest(struct wrapped *wrapped, const struct line *line);
