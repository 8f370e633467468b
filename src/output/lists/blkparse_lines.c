#include "output/lists/blkparse_lines.h"

#include "base/memory.h"
#include "base/units.h"
#include "event/blktrace.h"
#include "event/schema.h"
#include "output/format/digits.h"
#include "output/format/escape.h"

enum {
    LINE_ROOM = 256 /* for everything but the thread's name */
};

#define PUT(out, literal) ((char *)memcpy(out, literal, sizeof(literal) - 1) + sizeof(literal) - 1)

/* Widths are at most 8. */
static inline char *put_right(char *out, uint64_t value, unsigned width)
{
    unsigned digits = digit_count(value);

    memset(out, ' ', 8);
    return put_digits(out + (width > digits ? width - digits : 0), value, digits);
}

static inline char *put_operation(char *out, const struct blktrace_record *record)
{
    unsigned categories = record->action >> BLKTRACE_CATEGORY_SHIFT;
    unsigned count = 1 + (unsigned)!!(categories & CATEGORY_FLUSH) + !!(categories & CATEGORY_FUA) +
                     !!(categories & CATEGORY_READAHEAD) + !!(categories & CATEGORY_SYNC) +
                     !!(categories & CATEGORY_META);

    memset(out, ' ', 2);
    out += count < 3 ? 3 - count : 0;
    if (categories & CATEGORY_FLUSH)
        *out++ = 'F';
    *out++ = categories & CATEGORY_DISCARD ? 'D'
             : categories & CATEGORY_WRITE ? 'W'
             : record->bytes               ? 'R'
                                           : 'N';
    if (categories & CATEGORY_FUA)
        *out++ = 'F';
    if (categories & CATEGORY_READAHEAD)
        *out++ = 'A';
    if (categories & CATEGORY_SYNC)
        *out++ = 'S';
    if (categories & CATEGORY_META)
        *out++ = 'M';
    return out;
}

static inline char *put_head(char *out, const struct blktrace_record *record, const char *action)
{
    out = PUT(put_right(out, DEVICE_MAJOR(record->device), 3), ",    ") - 4;

    char *after_minor = put_unsigned(out, DEVICE_MINOR(record->device));

    out = PUT(MAX(after_minor, out + 3), " ");
    out = PUT(put_right(out, record->cpu, 2), " ");
    out = PUT(put_right(out, record->sequence, 8), " ");
    out = PUT(put_right(out, record->time_ns / NS_PER_S, 5), ".");
    out = PUT(put_digits(out, record->time_ns % NS_PER_S, 9), " ");
    out = PUT(put_right(out, record->thread, 5), "  ");
    out[action[1] ? -1 : 0] = action[0];
    if (action[1])
        *out = action[1];
    return PUT(put_operation(PUT(out + 1, " "), record), " ");
}

static inline char *put_range(char *out, const struct blktrace_record *record)
{
    out = PUT(put_unsigned(out, record->sector), " + ");
    return PUT(put_unsigned(out, record->bytes / SECTOR_BYTES), " ");
}

static char *put_ending(char *out, const struct blktrace_record *record, bool passthrough)
{
    if (!passthrough)
        out = record->bytes >= SECTOR_BYTES ? put_range(out, record)
                                            : PUT(put_unsigned(out, record->sector), " ");
    /* blkparse shows a negative errno by its low 16 bits. */
    return PUT(put_unsigned(PUT(out, "["), record->error), "]");
}

static char *put_remap(char *out, const struct blktrace_record *record,
                       const struct block_event *block)
{
    out = PUT(put_range(out, record), "<- (");
    out = PUT(put_unsigned(out, DEVICE_MAJOR(block->from_device)), ",");
    out = PUT(put_unsigned(out, DEVICE_MINOR(block->from_device)), ") ");
    return put_unsigned(out, block->from_sector);
}

static char *put_extent(char *out, const struct blktrace_record *record, const struct event *event)
{
    if (event->kind == EVENT_BLOCK_SPLIT) {
        out = PUT(put_unsigned(out, record->sector), " / ");
        return PUT(put_unsigned(out, event->block.rest_sector), " ");
    }
    if (event->block.op == OP_PASSTHROUGH && event->kind != EVENT_BLOCK_GET_REQUEST)
        return PUT(put_unsigned(out, record->bytes), " ");
    return record->bytes >= SECTOR_BYTES ? put_range(out, record) : out;
}

static void write_line(struct writer *writer, const struct blktrace_record *record,
                       const struct event *event, const struct thread *thread)
{
    unsigned code = record->action & BLKTRACE_CODE_MASK;
    char *out =
        put_head(writer_reserve(writer, LINE_ROOM), record, event_kinds[event->kind].action);

    if (code == BLKTRACE_COMPLETE || code == BLKTRACE_REQUEUE) {
        out = put_ending(out, record, event->block.op == OP_PASSTHROUGH);
    } else if (code == BLKTRACE_REMAP) {
        out = put_remap(out, record, &event->block);
    } else {
        writer->next = PUT(put_extent(out, record, event), "[");
        write_name(writer, !thread ? "swapper" : thread->comm[0] ? thread->comm : "(null)");
        out = PUT(writer_reserve(writer, LINE_ROOM), "]");
    }
    if (code == BLKTRACE_UNPLUG || code == BLKTRACE_UNPLUG_ON_SLEEP)
        out = put_unsigned(PUT(out, " "), event->block.depth);
    writer->next = PUT(out, "\n");
}

static uint32_t *find_sequence(struct blkparse_lines *lines, const struct blktrace_record *record)
{
    uint64_t key = (uint64_t)record->device << 16 | record->cpu;
    uint32_t *sequence = map_get(&lines->sequences, key);

    if (sequence)
        return sequence;
    sequence = xcalloc(1, sizeof(*sequence));
    map_put(&lines->sequences, key, sequence);
    return sequence;
}

void blkparse_lines_add(struct blkparse_lines *lines, struct writer *out, const struct event *event,
                        const struct event_subject *subject, bool shown)
{
    const struct thread *thread = event->thread ? subject->thread : NULL;
    struct blktrace_record record;

    if (!blktrace_record_of(event, &record))
        return;

    uint32_t *sequence = find_sequence(lines, &record);

    record.sequence = ++*sequence;
    if (thread)
        record.thread = thread->tid;
    if (shown)
        write_line(out, &record, event, thread);
}

void blkparse_lines_free(struct blkparse_lines *lines)
{
    map_free_with_values(&lines->sequences);
}
