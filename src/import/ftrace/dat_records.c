#include "import/ftrace/dat_records.h"

#include <kbuffer.h>

struct cpu_reader {
    struct dat_cpu *cpu;
    struct kbuffer *page;
    const char *page_end;
    struct dat_bytes pages; /* those after it */
    char *memory;
    struct tep_record record; /* the next one; it has no data after the last */
    bool damaged;
};

static bool load_page(const struct dat_file *file, struct cpu_reader *reader)
{
    size_t size = reader->cpu->page_bytes;

    if (!reader->pages.left)
        reader->pages = dat_file_next_pages(file, reader->cpu, &reader->memory);
    if (reader->pages.left < size) {
        reader->damaged |= reader->pages.left || reader->pages.overrun;
        return false;
    }
    kbuffer_load_subbuffer(reader->page, (void *)reader->pages.next);
    reader->page_end = reader->pages.next += size;
    reader->pages.left -= size;
    if ((size_t)kbuffer_start_of_data(reader->page) +
            (size_t)kbuffer_subbuffer_size(reader->page) <=
        size)
        return true;
    reader->damaged = true;
    return false;
}

static void advance(const struct dat_file *file, struct cpu_reader *reader)
{
    unsigned long long timestamp = 0;
    char *data = reader->page_end ? kbuffer_next_event(reader->page, &timestamp) : NULL;

    while (!data && load_page(file, reader))
        data = kbuffer_read_event(reader->page, &timestamp);

    int size = kbuffer_event_size(reader->page);

    if (data && (size < 0 || size > reader->page_end - data)) {
        reader->damaged = true;
        data = NULL;
    }
    reader->record = (struct tep_record){
        .ts = dat_file_time_ns(file, timestamp),
        .missed_events = kbuffer_missed_events(reader->page),
        .size = size,
        .data = data,
        .cpu = (int)reader->cpu->number,
    };
}

static struct cpu_reader *earliest(struct cpu_reader *readers, size_t count)
{
    struct cpu_reader *found = NULL;

    for (struct cpu_reader *reader = readers; reader < readers + count; reader++)
        if (reader->record.data && (!found || reader->record.ts < found->record.ts))
            found = reader;
    return found;
}

bool dat_records_visit(struct dat_file *file,
                       bool (*visit)(void *context, struct tep_record *record), void *context)
{
    size_t count = file->cpus.count;
    struct cpu_reader *readers = xcalloc(count, sizeof(*readers));
    struct cpu_reader *next;

    for (size_t i = 0; i < count; i++) {
        readers[i].cpu = &file->cpus.items[i];
        readers[i].page = must_allocate(kbuffer_alloc(
            tep_get_long_size(file->tep) == 4 ? KBUFFER_LSIZE_4 : KBUFFER_LSIZE_8,
            tep_is_file_bigendian(file->tep) ? KBUFFER_ENDIAN_BIG : KBUFFER_ENDIAN_LITTLE));
        advance(file, &readers[i]);
    }
    while ((next = earliest(readers, count)) && visit(context, &next->record))
        advance(file, next);

    bool whole = !next;

    for (size_t i = 0; i < count; i++) {
        whole &= !readers[i].damaged;
        kbuffer_free(readers[i].page);
        free(readers[i].memory);
    }
    free(readers);
    return whole;
}
