#include "capture/drain/title.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

enum {
    MAX_ROLE_WORDS = 3,
    MAX_WORD_BYTES = 24,
};

static bool is_made_of(const char *word, size_t length, const char *punctuation)
{
    for (size_t i = 0; i < length; i++)
        if (!isalnum((unsigned char)word[i]) && !(word[i] && strchr(punctuation, word[i])))
            return false;
    return length && length <= MAX_WORD_BYTES;
}

/* "postgres:", or the name of its cluster after that, as in "15/main:". */
static bool is_heading(const char *word, size_t length, bool is_first)
{
    return length && word[length - 1] == ':' &&
           is_made_of(word, length - 1, is_first ? "_-." : "_-./");
}

struct blob title_role(struct blob title)
{
    struct blob role = {title.data, 0};
    unsigned headings = 0;
    unsigned words = 0;

    for (size_t start = 0; start < title.size && words < MAX_ROLE_WORDS;) {
        const char *word = title.data + start;
        const char *space = memchr(word, ' ', title.size - start);
        size_t length = space ? (size_t)(space - word) : title.size - start;

        if (start + length >= TITLE_SIZE)
            break;
        if (!words && headings < 2 && is_heading(word, length, !headings)) {
            headings++;
        } else if (headings && is_made_of(word, length, "_-") && isalpha((unsigned char)*word)) {
            words++;
            role.size = (uint32_t)(start + length);
        } else {
            break;
        }
        start += length + 1;
    }
    return role;
}
