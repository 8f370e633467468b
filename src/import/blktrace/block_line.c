#include "import/blktrace/block_line.h"

#include "base/units.h"

static bool take_operation(struct scan *word, struct block_event *block)
{
    /* Longer ones first. */
    static const struct {
        char letters[4];
        enum block_op op;
    } operations[] = {
        {"R", OP_READ},        {"WZ", OP_WRITE_ZEROES}, {"W", OP_WRITE},
        {"N", OP_OTHER},       {"DE", OP_SECURE_ERASE}, {"D", OP_DISCARD},
        {"F", OP_FLUSH},       {"ZA", OP_ZONE_APPEND},  {"ZRA", OP_ZONE_RESET_ALL},
        {"ZR", OP_ZONE_RESET}, {"ZF", OP_ZONE_FINISH},  {"ZO", OP_ZONE_OPEN},
        {"ZC", OP_ZONE_CLOSE},
    };

    for (size_t i = 0; i < ARRAY_SIZE(operations) && word->next < word->end; i++) {
        if (*word->next == operations[i].letters[0] && scan_text(word, operations[i].letters)) {
            block->op = operations[i].op;
            return true;
        }
    }
    return false;
}

static bool take_flag(char letter, struct block_event *block)
{
    switch (letter) {
    case 'F':
        block->flags |= BLOCK_FUA;
        return true;
    case 'A':
        block->flags |= BLOCK_READAHEAD;
        return true;
    case 'S':
        block->flags |= BLOCK_SYNC;
        return true;
    case 'M':
        block->flags |= BLOCK_META;
        return true;
    case 'B': /* a barrier, before Linux 2.6.37 */
        block->flags |= BLOCK_PREFLUSH;
        return true;
    default: /* secure and atomic */
        return letter == 'E' || letter == 'U';
    }
}

bool block_scan_operation(struct scan *text, struct block_event *block)
{
    struct scan rest = *text;
    struct scan word = scan_word(&rest);

    /* An F before the operation's letter asks for a flush first; after it, for FUA. */
    if (scan_size(word) > 1 && word.next[0] == 'F' && memchr("RWNDFZ", word.next[1], 6)) {
        block->flags |= BLOCK_PREFLUSH;
        word.next++;
    }
    if (!take_operation(&word, block))
        return false;
    for (; word.next < word.end; word.next++)
        if (!take_flag(*word.next, block))
            return false;
    *text = rest;
    return true;
}

bool block_set_sectors(struct block_event *block, uint64_t sectors)
{
    block->bytes = (uint32_t)(sectors * SECTOR_BYTES);
    return sectors <= UINT32_MAX / SECTOR_BYTES;
}

bool block_scan_range(struct scan *text, struct block_event *block)
{
    struct scan rest = *text;
    uint64_t sector, sectors;

    if (!scan_decimal(&rest, &sector) || !scan_text(&rest, "+") || !scan_decimal(&rest, &sectors) ||
        !block_set_sectors(block, sectors))
        return false;
    block->sector = sector;
    *text = rest;
    return true;
}

bool block_scan_origin(struct scan *text, struct block_event *block)
{
    return scan_text(text, "<-") && scan_text(text, "(") &&
           scan_device(text, &block->from_device) && scan_text(text, ")") &&
           scan_decimal(text, &block->from_sector);
}

bool block_scan_bracketed(struct scan *text, struct scan *inside)
{
    struct scan rest = *text;
    const char *last = scan_text(&rest, "[") ? memrchr(rest.next, ']', scan_size(rest)) : NULL;

    /* Longer than a name, it is two lines run together. */
    if (!last || last - rest.next > 2 * COMM_SIZE)
        return false;
    *inside = (struct scan){rest.next, last};
    text->next = last + 1;
    return true;
}

bool block_scan_error(struct scan *text, struct block_event *block)
{
    struct scan inside;
    int64_t error;

    if (!block_scan_bracketed(text, &inside) || !scan_integer(&inside, &error) ||
        !scan_done(inside))
        return false;
    block->error = imported_error(error);
    return true;
}

void block_make_passthrough(struct block_event *block)
{
    if (block->op == OP_WRITE)
        block->flags |= BLOCK_DATA_OUT;
    block->op = OP_PASSTHROUGH;
    block->sector = NO_SECTOR;
}

void block_line_add(const struct block_line *line, struct window *window, uint64_t time_ns,
                    uint32_t thread, unsigned cpu)
{
    struct block_event block = line->block;

    if (block.op == OP_OTHER && !block.bytes && (block.flags & BLOCK_PREFLUSH))
        block.op = OP_FLUSH;
    if (block.op == OP_FLUSH)
        block.sector = NO_SECTOR;
    if (line->kind == EVENT_BLOCK_REQUEUE)
        block.error = 0;
    /* blkparse and ftrace write these for a thread that they have no name for. */
    if (scan_size(line->comm) && !scan_is(line->comm, "(null)") && !scan_is(line->comm, "<...>"))
        window_name_thread(window, thread, 0, scan_blob(line->comm));

    struct block_event *added =
        window_add_block(window, line->kind, time_ns, thread, cpu, block.bytes);

    if (added->bystander)
        block.bystander = added->bystander;
    *added = block;
}
