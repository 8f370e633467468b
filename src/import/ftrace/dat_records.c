#include "import/ftrace/dat_records.h"

#include <kbuffer.h>

#include "base/heap.h"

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

bool dat_records_visit(struct dat_file *file,
                       bool (*visit)(void *context, struct tep_record *record), void *context)
{
    size_t count = file->cpus.count;
    struct cpu_reader *readers = xcalloc(count, sizeof(*readers));
    struct heap earliest = {0};

    for (size_t i = 0; i < count; i++) {
        readers[i].cpu = &file->cpus.items[i];
        readers[i].page = must_allocate(kbuffer_alloc(
            tep_get_long_size(file->tep) == 4 ? KBUFFER_LSIZE_4 : KBUFFER_LSIZE_8,
            tep_is_file_bigendian(file->tep) ? KBUFFER_ENDIAN_BIG : KBUFFER_ENDIAN_LITTLE));
        advance(file, &readers[i]);
        if (readers[i].record.data)
            heap_push(&earliest, (struct heap_entry){readers[i].record.ts, i, &readers[i]});
    }
    while (earliest.count) {
        struct cpu_reader *next = earliest.items->item;

        if (!visit(context, &next->record))
            break;
        advance(file, next);
        if (next->record.data)
            heap_rekey_first(&earliest, next->record.ts);
        else
            heap_drop_first(&earliest);
    }

    bool whole = !earliest.count;

    vec_free(&earliest);
    for (size_t i = 0; i < count; i++) {
        whole &= !readers[i].damaged;
        kbuffer_free(readers[i].page);
        free(readers[i].memory);
    }
    free(readers);
    return whole;
}
