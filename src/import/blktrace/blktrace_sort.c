#include "import/blktrace/blktrace_sort.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/io/open_files.h"
#include "base/io/temporary.h"
#include "base/units.h"
#include "import/blktrace/blktrace_record.h"
#include "import/blktrace/cpu_files.h"
#include "import/blktrace/sequence.h"

enum {
    SAMPLE_BYTES = 2 * MIB, /* more than blktrace passes on from one CPU at a time, by default */
    SWITCHES_WHEN_MERGED = 16,
};

/* Whether the start is in time order, and is either all there is or a merge of several CPUs. */
static bool looks_sorted(const struct stream *stream)
{
    struct record record;
    uint64_t time_ns = 0;
    uint64_t key = 0;
    unsigned switches = 0;

    for (const char *next = stream->next;
         next < stream->end && record_decode(next, (size_t)(stream->end - next), &record);
         next += MIN(record.size, (size_t)(stream->end - next))) {
        if (record.categories & CATEGORY_NOTE)
            continue;
        if (record.fields.time_ns < time_ns)
            return false;
        switches += key != sequence_key(record.fields.device, record.fields.cpu);
        key = sequence_key(record.fields.device, record.fields.cpu);
        time_ns = record.fields.time_ns;
    }
    return stream->ended || switches >= SWITCHES_WHEN_MERGED;
}

struct piles {
    struct map by_key;
    VEC(FILE *) files;
};

static int add_pile(struct piles *piles, uint64_t key, FILE **pile, struct error *error)
{
    if (piles->files.count == MAX_CPU_FILES)
        return error_set(error, -E2BIG,
                         "it has over %d pairs of device and CPU; split it by device",
                         MAX_CPU_FILES);
    allow_open_files(piles->files.count + 1);

    int status = temporary_stream(pile, error);

    if (status < 0)
        return status;
    vec_push(&piles->files, *pile);
    map_put(&piles->by_key, key, *pile);
    return 0;
}

/* Damaged bytes go to the same file as the record before them, where the reader reports them. */
static int deal(struct stream *stream, struct piles *piles, struct error *error)
{
    const size_t longest = sizeof(struct blktrace_wide_record) + UINT16_MAX;
    struct record record;
    FILE *pile = NULL;
    uint64_t key = 0;
    int status;

    while ((status = stream_fill(stream, longest, error)) == 0 && stream_available(stream)) {
        size_t size = record_distance(stream->next, stream_available(stream));

        if (record_decode(stream->next, stream_available(stream), &record)) {
            key = sequence_key(record.fields.device, record.fields.cpu);
            size = MIN(record.size, stream_available(stream));
        }
        pile = map_get(&piles->by_key, key);
        if (!pile && (status = add_pile(piles, key, &pile, error)) < 0)
            break;
        fwrite_unlocked(stream->next, 1, size, pile);
        stream->next += size;
    }
    return status;
}

static int reopen(FILE *pile, size_t pile_count, struct stream_list *sorted, struct error *error)
{
    int fd = fflush(pile) == 0 && !ferror(pile) ? dup(fileno(pile)) : -1;
    struct stream *stream;

    if (fd < 0)
        return error_set(error, -EIO,
                         "cannot write a temporary copy: %s; set TMPDIR to a folder with more room",
                         strerror(errno));
    lseek(fd, 0, SEEK_SET);

    int status = stream_open(fd, cpu_file_buffer_bytes(pile_count), &stream, error);

    if (status == 0)
        vec_push(sorted, stream);
    return status;
}

int blktrace_sort(struct stream *stream, struct stream_list *sorted, struct error *error)
{
    struct piles piles = {0};
    int status = stream_fill(stream, SAMPLE_BYTES, error);

    if (status == 0 && looks_sorted(stream)) {
        vec_push(sorted, stream);
        return 0;
    }
    if (status == 0)
        status = deal(stream, &piles, error);
    vec_for_each (pile, &piles.files) {
        if (status == 0)
            status = reopen(*pile, piles.files.count, sorted, error);
        fclose(*pile);
    }
    if (status == 0)
        sorted->items[sorted->count - 1]->damage = stream->damage;
    vec_free(&piles.files);
    map_free(&piles.by_key);
    stream_close(stream);
    return status;
}
