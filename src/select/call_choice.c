#include "select/call_choice.h"

#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/spelling.h"
#include "base/text.h"

_Static_assert(CALL_TYPE_COUNT <= 64, "each type of call has a bit");

static const char *const families[] = {[CALL_MOVES_NOTHING] = "",
                                       [CALL_READS] = "reads",
                                       [CALL_WRITES] = "writes",
                                       [CALL_SYNCS] = "syncs"};

static uint64_t types_named(const char *word)
{
    uint64_t types = 0;

    for (unsigned type = CALL_UNKNOWN + 1; type < CALL_TYPE_COUNT && *word; type++)
        if (strcmp(word, name_of(&call_type_names, type)) == 0 ||
            strcmp(word, families[call_direction(type)]) == 0)
            types |= CALL_BIT(type);
    return types;
}

static int reject_word(const char *word, struct error *error)
{
    struct spelling spelling = {.typed = word};
    char known[768] = "";

    for (unsigned type = CALL_UNKNOWN + 1; type < CALL_TYPE_COUNT; type++)
        spelling_consider(&spelling, name_of(&call_type_names, type));
    if (spelling.best)
        return error_set(error, -EINVAL, "'%s' is not a call; did you mean '%s'?", word,
                         spelling.best);
    list_call_types(~CALL_BIT(CALL_UNKNOWN), known, sizeof(known));
    return error_set(error, -EINVAL, "'%s' is not a call; choose from reads, writes, syncs, %s",
                     word, known);
}

int parse_call_types(const char *list, uint64_t *types, struct error *error)
{
    do {
        size_t length = strcspn(list, ",");
        char word[64];

        snprintf(word, sizeof(word), "%.*s", (int)length, list);
        if (!types_named(word))
            return reject_word(word, error);
        *types |= types_named(word);
        list += length;
    } while (*list++);
    return 0;
}

void list_call_types(uint64_t types, char *text, size_t size)
{
    text[0] = '\0';
    for (unsigned type = 0; type < CALL_TYPE_COUNT; type++)
        if (types & CALL_BIT(type))
            text_add_item(text, size, ", ", name_of(&call_type_names, type));
}

/* A name that was pasted may have brackets or backslashes of its own. */
static bool matches_from(const char *pattern, size_t length, const char *path)
{
    return (strncmp(pattern, path, length) == 0 && (!path[length] || path[length] == '/')) ||
           fnmatch(pattern, path, FNM_LEADING_DIR) == 0;
}

bool path_matches(const char *pattern, const char *path)
{
    char trimmed[PATH_MAX];
    size_t length = strlen(pattern);

    while (length && pattern[length - 1] == '/')
        length--;
    if (pattern[length] && length < sizeof(trimmed)) {
        *(char *)mempcpy(trimmed, pattern, length) = '\0';
        pattern = trimmed;
    }
    while (!matches_from(pattern, length, path)) {
        path = pattern[0] == '/' ? NULL : strchr(path, '/');
        if (!path)
            return false;
        path++;
    }
    return true;
}
