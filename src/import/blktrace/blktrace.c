#include "import/blktrace/blktrace.h"

#include <byteswap.h>
#include <endian.h>
#include <stdlib.h>

#include "base/heap.h"
#include "base/units.h"
#include "import/blktrace/blktrace_record.h"
#include "import/blktrace/sequence.h"

/* A stream in time order, and how far it has been read. */
struct sorted_run {
    struct stream *stream;
    struct record record; /* the next one, which is never a note */
    struct sequence *sequence;
};

struct blktrace_reader {
    struct import_reader reader;
    struct cpu_set set;
    struct sorted_run *runs;
    size_t run_count;
    VEC(struct sorted_run *)
    waiting; /* have come to another recording, which waits for this one's end */
    size_t started;
    struct heap heap; /* of the runs, by the time of their next record */
    struct map sequences;
    uint32_t cpus;
    uint64_t passed_over;
    uint64_t repeats;
};

static void read_note(const struct record *record, struct blob payload, struct window *window)
{
    unsigned code = record->fields.action & BLKTRACE_CODE_MASK;
    uint32_t clock[2];

    if (code == BLKTRACE_NOTE_THREAD)
        window_name_thread(window, record->fields.thread, 0, payload);
    if (code != BLKTRACE_NOTE_CLOCK || payload.size < sizeof(clock) || window->wall_ns)
        return;
    memcpy(clock, payload.data, sizeof(clock));
    if (record->swapped)
        window->wall_ns = bswap_32(clock[0]) * NS_PER_S + bswap_32(clock[1]);
    else
        window->wall_ns = clock[0] * NS_PER_S + clock[1];
    window->wall_at_ns = record->fields.time_ns;
}

/* Notes are taken as they come, since a merged dump has them out of order. */
static inline bool run_peek(struct sorted_run *run, struct window *window)
{
    struct record *record = &run->record;

    while (record_peek(run->stream, record, window)) {
        if (LIKELY(!(record->categories & CATEGORY_NOTE)))
            return true;
        read_note(record, record_payload(record, run->stream->next), window);
        run->stream->next += record->size;
    }
    return false;
}

static enum block_op rare_op(uint32_t categories)
{
    static const struct {
        uint32_t category;
        enum block_op op;
    } ops[] = {
        {CATEGORY_PASSTHROUGH, OP_PASSTHROUGH},
        {CATEGORY_DISCARD, OP_DISCARD},
        {CATEGORY_WRITE_ZEROES, OP_WRITE_ZEROES},
        {CATEGORY_ZONE_APPEND, OP_ZONE_APPEND},
        {CATEGORY_ZONE_RESET, OP_ZONE_RESET},
        {CATEGORY_ZONE_RESET_ALL, OP_ZONE_RESET_ALL},
        {CATEGORY_ZONE_FINISH, OP_ZONE_FINISH},
        {CATEGORY_ZONE_OPEN, OP_ZONE_OPEN},
        {CATEGORY_ZONE_CLOSE, OP_ZONE_CLOSE},
        {CATEGORY_WRITE, OP_WRITE},
        {CATEGORY_FLUSH, OP_FLUSH},
    };

    for (size_t i = 0; i < ARRAY_SIZE(ops); i++)
        if (categories & ops[i].category)
            return ops[i].op;
    return OP_READ;
}

static inline void read_range(const struct record *record, struct block_event *block)
{
    const uint32_t rare =
        CATEGORY_PASSTHROUGH | CATEGORY_DISCARD | CATEGORY_FLUSH | ~(CATEGORY_ZONE_APPEND - 1U);
    uint32_t categories = record->categories;

    block->sector = record->fields.sector;
    block->bytes = record->fields.bytes;
    block->op = categories & CATEGORY_WRITE ? OP_WRITE : OP_READ;
    block->flags = (categories & CATEGORY_SYNC ? BLOCK_SYNC : 0) |
                   (categories & CATEGORY_META ? BLOCK_META : 0) |
                   (categories & CATEGORY_FUA ? BLOCK_FUA : 0) |
                   (categories & CATEGORY_READAHEAD ? BLOCK_READAHEAD : 0);
    if (LIKELY(!(categories & rare)))
        return;
    block->op = rare_op(categories);
    if (categories & CATEGORY_FLUSH)
        block->flags |= BLOCK_PREFLUSH;
    if (block->op == OP_PASSTHROUGH && (categories & CATEGORY_WRITE))
        block->flags |= BLOCK_DATA_OUT;
    if (block->op == OP_PASSTHROUGH || block->op == OP_FLUSH)
        block->sector = NO_SECTOR;
}

static uint64_t payload_number(struct blob payload)
{
    uint64_t number = 0;

    memcpy(&number, payload.data, payload.size < sizeof(number) ? 0 : sizeof(number));
    return be64toh(number);
}

static void read_remap(struct blob payload, struct block_event *block)
{
    struct blktrace_remap remap = {0};

    memcpy(&remap, payload.data, payload.size < sizeof(remap) ? 0 : sizeof(remap));
    block->from_device = be32toh(remap.from_device);
    block->from_sector = be64toh(remap.from_sector);
}

static inline enum event_kind kind_of(const struct record *record)
{
    static const uint8_t kinds[BLKTRACE_CODE_MASK + 1] = {
        [BLKTRACE_QUEUE] = EVENT_BLOCK_QUEUE,
        [BLKTRACE_BACK_MERGE] = EVENT_BLOCK_BACK_MERGE,
        [BLKTRACE_FRONT_MERGE] = EVENT_BLOCK_FRONT_MERGE,
        [BLKTRACE_GET_REQUEST] = EVENT_BLOCK_GET_REQUEST,
        [BLKTRACE_REQUEUE] = EVENT_BLOCK_REQUEUE,
        [BLKTRACE_ISSUE] = EVENT_BLOCK_ISSUE,
        [BLKTRACE_COMPLETE] = EVENT_BLOCK_COMPLETE,
        [BLKTRACE_PLUG] = EVENT_BLOCK_PLUG,
        [BLKTRACE_UNPLUG] = EVENT_BLOCK_UNPLUG,
        [BLKTRACE_UNPLUG_ON_SLEEP] = EVENT_BLOCK_UNPLUG_ON_SLEEP,
        [BLKTRACE_INSERT] = EVENT_BLOCK_INSERT,
        [BLKTRACE_SPLIT] = EVENT_BLOCK_SPLIT,
        [BLKTRACE_REMAP] = EVENT_BLOCK_REMAP,
    };

    return kinds[record->fields.action & BLKTRACE_CODE_MASK];
}

static inline void add_event(const struct record *record, const char *start, enum event_kind kind,
                             struct window *window)
{
    const struct blktrace_record *fields = &record->fields;
    struct block_event *block =
        window_add_block(window, kind, fields->time_ns, fields->thread, fields->cpu, fields->bytes);

    block->device = fields->device;
    if (kind == EVENT_BLOCK_PLUG)
        return;
    if (kind == EVENT_BLOCK_UNPLUG || kind == EVENT_BLOCK_UNPLUG_ON_SLEEP) {
        block->depth = (uint32_t)payload_number(record_payload(record, start));
        return;
    }
    read_range(record, block);
    if (UNLIKELY(fields->error) && kind == EVENT_BLOCK_COMPLETE)
        block->error = imported_error(fields->error);
    else if (UNLIKELY(kind == EVENT_BLOCK_SPLIT))
        block->rest_sector = payload_number(record_payload(record, start));
    else if (UNLIKELY(kind == EVENT_BLOCK_REMAP))
        read_remap(record_payload(record, start), block);
}

/* NULL when the import has failed. */
static inline struct sequence *sequence_of(struct blktrace_reader *blktrace, struct sorted_run *run,
                                           struct window *window)
{
    const struct blktrace_record *fields = &run->record.fields;
    uint64_t key = sequence_key(fields->device, fields->cpu);

    if (UNLIKELY(!run->sequence || run->sequence->key != key)) {
        run->sequence = sequence_find(&blktrace->sequences, key);
        blktrace->cpus = MAX(blktrace->cpus, fields->cpu + 1);
        if (!run->sequence)
            sequence_refuse(window);
    }
    return run->sequence;
}

static inline bool has_been_passed(const struct sequence *sequence,
                                   const struct blktrace_record *fields)
{
    return fields->sequence && fields->sequence <= sequence->number;
}

/* False for a record that has come before, as from a copy of its file under another name. */
static inline bool follow_sequence(struct sequence *sequence, const struct blktrace_record *fields,
                                   struct window *window)
{
    uint32_t skipped = sequence_skipped(sequence, fields->sequence);
    bool after_damage = sequence->interruptions != window->damages;

    if (UNLIKELY(fields->time_ns == sequence->time_ns && has_been_passed(sequence, fields)))
        return false;
    if (UNLIKELY(skipped))
        window_gap(window, after_damage ? LOSS_DAMAGE : LOSS_RING_FULL, sequence->time_ns,
                   fields->time_ns, skipped,
                   after_damage ? "records are missing at the unreadable bytes"
                                : "blktrace events");
    sequence->number = fields->sequence;
    sequence->time_ns = fields->time_ns;
    sequence->interruptions = window->damages;
    return true;
}

static inline void take_record(struct blktrace_reader *blktrace, struct sorted_run *run,
                               struct window *window)
{
    const struct record *record = &run->record;
    struct sequence *sequence = sequence_of(blktrace, run, window);
    enum event_kind kind = kind_of(record);

    if (UNLIKELY(!sequence || !follow_sequence(sequence, &record->fields, window)))
        blktrace->repeats++;
    else if (LIKELY(kind != EVENT_NONE))
        add_event(record, run->stream->next, kind, window);
    else
        blktrace->passed_over++;
    run->stream->next += record->size;
}

static void push_run(struct blktrace_reader *blktrace, struct sorted_run *run)
{
    heap_push(&blktrace->heap, (struct heap_entry){run->record.fields.time_ns,
                                                   (uint64_t)(run - blktrace->runs), run});
}

static void start_runs(struct blktrace_reader *blktrace, struct window *window)
{
    window->marks_gaps = !blktrace->set.missing[0];
    window->cpu_files = window->marks_gaps ? blktrace->set.cpus : 0;
    while (blktrace->started < blktrace->run_count && window_has_room(window)) {
        struct sorted_run *run = &blktrace->runs[blktrace->started++];

        if (run_peek(run, window))
            push_run(blktrace, run);
    }
}

/* Where two recordings were joined with `cat`, both the time and the numbers go back. */
static bool starts_over(struct blktrace_reader *blktrace, struct sorted_run *run,
                        struct window *window)
{
    const struct sequence *sequence = sequence_of(blktrace, run, window);

    return sequence && run->record.fields.time_ns < sequence->time_ns &&
           has_been_passed(sequence, &run->record.fields);
}

static void start_next_recording(struct blktrace_reader *blktrace, struct window *window)
{
    map_free_with_values(&blktrace->sequences);
    vec_for_each (run, &blktrace->waiting) {
        (*run)->sequence = NULL;
        push_run(blktrace, *run);
    }
    blktrace->waiting.count = 0;
    window_start_over(window, blktrace->heap.items[0].key);
}

static void tell_what_is_missing(const struct blktrace_reader *blktrace, struct window *window)
{
    /* As a gap at the end, it makes what is still in flight there lost, and not stuck. */
    if (blktrace->set.missing[0])
        window_damage(window, blktrace->set.missing);
    if (blktrace->passed_over)
        window_notice(
            window,
            "%s passed over: sleeps for a request (S), bounces (B), zone plugs or driver data",
            format_counted(blktrace->passed_over, "record was", "records were").text);
    if (blktrace->repeats)
        window_notice(window, "%s twice, as from a copy of a file, and counted once",
                      format_counted(blktrace->repeats, "record came", "records came").text);
}

static inline void take_earliest(struct blktrace_reader *blktrace, struct window *window)
{
    struct heap_entry earliest = blktrace->heap.items[0];
    struct sorted_run *run = earliest.item;

    take_record(blktrace, run, window);

    bool goes_on = run_peek(run, window);

    if (goes_on && UNLIKELY(run->record.fields.time_ns < earliest.key) &&
        starts_over(blktrace, run, window)) {
        vec_push(&blktrace->waiting, run);
        goes_on = false;
    }
    if (LIKELY(goes_on))
        heap_rekey_first(&blktrace->heap, run->record.fields.time_ns);
    else
        heap_drop_first(&blktrace->heap);
}

static bool blktrace_fill(struct import_reader *reader, struct window *window)
{
    struct blktrace_reader *blktrace = CONTAINER_OF(reader, struct blktrace_reader, reader);

    start_runs(blktrace, window);
    while (window_has_room(window)) {
        if (LIKELY(blktrace->heap.count)) {
            take_earliest(blktrace, window);
        } else if (blktrace->waiting.count) {
            start_next_recording(blktrace, window);
        } else {
            tell_what_is_missing(blktrace, window);
            return false;
        }
    }
    return true;
}

static void blktrace_describe(const struct import_reader *reader, struct trace_info *info)
{
    strcpy(info->format, "blktrace");
    info->layers = LAYER_BIT(LAYER_TRACE) | LAYER_BIT(LAYER_BLOCK);
    info->cpus = CONTAINER_OF(reader, struct blktrace_reader, reader)->cpus;
}

static double blktrace_progress(const struct import_reader *reader)
{
    const struct blktrace_reader *blktrace = CONTAINER_OF(reader, struct blktrace_reader, reader);
    uint64_t done = 0;
    uint64_t total = 0;

    for (size_t i = 0; i < blktrace->run_count; i++) {
        done += stream_file(blktrace->runs[i].stream)->read_bytes;
        total += stream_file(blktrace->runs[i].stream)->file_bytes;
    }
    return total ? MIN((double)done / (double)total, 1) : -1;
}

static void blktrace_close(struct import_reader *reader)
{
    struct blktrace_reader *blktrace = CONTAINER_OF(reader, struct blktrace_reader, reader);

    stream_list_close(&blktrace->set.streams);
    vec_free(&blktrace->waiting);
    map_free_with_values(&blktrace->sequences);
    free(blktrace->runs);
    vec_free(&blktrace->heap);
    free(blktrace);
}

struct import_reader *blktrace_open(const struct cpu_set *set)
{
    size_t count = set->streams.count;
    struct blktrace_reader *blktrace = xmalloc(sizeof(*blktrace));
    struct sorted_run *runs = xcalloc(count + 1, sizeof(*runs));

    for (size_t i = 0; i < count; i++)
        runs[i].stream = set->streams.items[i];
    *blktrace = (struct blktrace_reader){
        .reader = {blktrace_fill, blktrace_describe, blktrace_progress, blktrace_close},
        .set = *set,
        .runs = runs,
        .run_count = count,
    };
    return &blktrace->reader;
}
