/* bench-repeat TIMES SECONDS IN OUT: makes one of blktrace's files longer, a copy every SECONDS. */
#include <stdio.h>
#include <stdlib.h>

#include "base/units.h"
#include "event/blktrace.h"

static bool copy(FILE *in, FILE *out, uint64_t shift_ns, uint32_t *sequence)
{
    struct blktrace_record record;
    char payload[UINT16_MAX];

    rewind(in);
    while (fread_unlocked(&record, sizeof(record), 1, in) == 1) {
        if (record.magic != BLKTRACE_MAGIC ||
            fread_unlocked(payload, 1, record.payload_size, in) != record.payload_size)
            return false;
        record.time_ns += shift_ns;
        if (!(record.action >> BLKTRACE_CATEGORY_SHIFT & CATEGORY_NOTE))
            record.sequence = ++*sequence;
        fwrite_unlocked(&record, sizeof(record), 1, out);
        fwrite_unlocked(payload, 1, record.payload_size, out);
    }
    return true;
}

int main(int count, char **words)
{
    FILE *in = count == 5 ? fopen(words[3], "r") : NULL;
    FILE *out = in ? fopen(words[4], "w") : NULL;
    uint32_t sequence = 0;
    bool copied = out;

    for (uint64_t i = 0; copied && i < strtoull(words[1], NULL, 10); i++)
        copied = copy(in, out, i * strtoull(words[2], NULL, 10) * NS_PER_S, &sequence);
    if (copied && !ferror(out) && fclose(out) == 0)
        return 0;
    fputs("usage: bench-repeat TIMES SECONDS IN OUT, where IN is a whole blktrace file\n", stderr);
    return 1;
}
