#include "import/ftrace/syscall_ids.h"

#include <stdlib.h>

#include "event/syscall_numbers.h"
#include "event/vocabulary.h"

static enum syscall_id find_name(struct scan name)
{
    for (unsigned id = SYSCALL_UNKNOWN + 1; id < SYSCALL_COUNT; id++)
        if (scan_is(name, syscall_names.items[id]))
            return id;
    return SYSCALL_UNKNOWN;
}

/* A tracepoint is named after the kernel's function, which is not always the call's name. */
enum syscall_id syscall_id_by_name(struct scan name)
{
    enum syscall_id id = find_name(name);

    if (id != SYSCALL_UNKNOWN)
        return id;
    if (scan_is(name, "sendfile64"))
        return SYSCALL_sendfile;
    if (scan_is(name, "umount"))
        return SYSCALL_umount2;
    return scan_text(&name, "new") ? find_name(name) : SYSCALL_UNKNOWN;
}

static bool is_among(int64_t number, const int16_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (numbers[i] == number)
            return true;
    return false;
}

/* Each list has numbers of calls that are frequent on its architecture and rare on the other. */
enum syscall_id syscall_id_by_number(struct syscall_numbering *numbering, int64_t number)
{
    static const int16_t common_on_x86[] = {0, 1, 3, 7, 9, 18, 74, 75, 202, 232, 257};
    static const int16_t common_on_generic[] = {22, 29, 57, 63, 64, 67, 68, 82, 83, 98, 222};
    const int max_votes = 1000;

    if (abs(numbering->x86_votes) < max_votes)
        numbering->x86_votes += is_among(number, common_on_x86, ARRAY_SIZE(common_on_x86)) -
                                is_among(number, common_on_generic, ARRAY_SIZE(common_on_generic));
    if (!numbering->x86_votes || number < 0)
        return SYSCALL_UNKNOWN;
    for (unsigned id = SYSCALL_UNKNOWN + 1; id < SYSCALL_COUNT; id++)
        if (number ==
            (numbering->x86_votes > 0 ? syscall_numbers[id].x86_64 : syscall_numbers[id].generic))
            return id;
    return SYSCALL_UNKNOWN;
}
