/*
 * An application makes a mark by asking access() or stat() about a path beneath /dev/null. That
 * always fails at once, needs no privilege and no library, and leaves nothing behind.
 */
#pragma once

#define MARK_ROOT "/dev/null/iotrail/"

/* One of these follows, and then the name. */
#define MARK_VERB "mark/"
#define MARK_VERB_BEGIN "begin/"
#define MARK_VERB_END "end/"

/* It may come before the verb. */
#define MARK_PARENT "parent/"

enum {
    MAX_MARK_BYTES = 255
};
