/*
 * native_seed [TRACE] PACKED UNPACKED: stores a foreign trace in both forms that native.c takes.
 * Without one, PACKED is there already.
 */
#include <stdio.h>
#include <stdlib.h>
#include <zstd.h>

#include "import/import.h"
#include "store/file/reader.h"
#include "store/file/writer.h"
#include "store/format/frame.h"

static int store(const char *path, int fd, struct error *error)
{
    static const struct native_format native = {trace_is_recognised, trace_reader_open};
    struct source *source = NULL;
    struct trace_writer *writer = NULL;
    struct event_batch batch;
    int status = import_open(&path, 1, &native, &source, error);

    if (status == 0)
        status = trace_writer_open(fd, &source->info, &writer, error);
    while (status == 0 && (status = source->read(source, &batch, error)) == SOURCE_EVENTS)
        status = trace_writer_append(writer, &batch, error);
    if (status == 0)
        status = trace_writer_finish(writer, error);
    trace_writer_free(writer);
    source_close(source);
    return status;
}

static bool unpack_frame(const struct frame_header *header, FILE *packed, FILE *unpacked)
{
    void *stored = malloc(header->stored_bytes + 1);
    void *payload = malloc(header->unpacked_bytes + 1);
    bool done = stored && payload &&
                fread(stored, 1, header->stored_bytes, packed) == header->stored_bytes &&
                !ZSTD_isError(ZSTD_decompress(payload, header->unpacked_bytes, stored,
                                              header->stored_bytes)) &&
                fwrite(header, sizeof(*header), 1, unpacked) == 1 &&
                fwrite(payload, 1, header->unpacked_bytes, unpacked) == header->unpacked_bytes;

    free(stored);
    free(payload);
    return done;
}

int main(int count, char **words)
{
    bool stores = count == 4;
    FILE *packed = stores || count == 3 ? fopen(words[count - 2], stores ? "w+" : "r") : NULL;
    FILE *unpacked = packed ? fopen(words[count - 1], "w") : NULL;
    struct error error = {"usage: native_seed [TRACE] PACKED UNPACKED"};
    struct frame_header header;
    bool done = true;

    if (!unpacked || (stores && store(words[1], fileno(packed), &error) < 0)) {
        fprintf(stderr, "%s\n", error.text);
        return 1;
    }
    fseek(packed, TRACE_SIGNATURE_BYTES, SEEK_SET);
    while (done && fread(&header, sizeof(header), 1, packed) == 1)
        done = unpack_frame(&header, packed, unpacked);
    fclose(packed);
    return fclose(unpacked) == 0 && done ? 0 : 1;
}
