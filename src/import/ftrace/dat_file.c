#include "import/ftrace/dat_file.h"

#include <string.h>
#include <zlib.h>
#include <zstd.h>

#include "base/units.h"

enum {
    MAGIC_BYTES = 10,
    LABEL_BYTES = 10,
    SECTION_COMPRESSED = 1,
    MAX_UNPACKED_BYTES = 256 * MIB,
    MIN_PAGE_BYTES = 64,
    MAX_PAGE_BYTES = 16 * MIB,
    MAX_CPUS = 1 << 16, /* over all instances */
    MAX_OPTION_SECTIONS = 4096,
};

/* A section has the id of the option that points to it. */
enum option_id {
    OPTION_DONE = 0,
    OPTION_DATE = 1,
    OPTION_BUFFER = 3,
    OPTION_OFFSET = 7,
    OPTION_TSC2NSEC = 14,
    OPTION_HEADER_INFO = 16,
    OPTION_FTRACE_EVENTS,
    OPTION_EVENT_FORMATS,
    OPTION_KALLSYMS,
    OPTION_PRINTK,
    OPTION_CMDLINES,
};

static const struct dat_bytes damaged = {"", 0, true};

static struct dat_bytes take(struct dat_bytes *from, uint64_t size)
{
    struct dat_bytes taken = {from->next, MIN(size, from->left), size > from->left};

    from->next += taken.left;
    from->left -= taken.left;
    from->overrun |= taken.overrun;
    return taken;
}

static uint64_t take_number(const struct dat_file *file, struct dat_bytes *from, int size)
{
    struct dat_bytes number = take(from, (uint64_t)size);

    return number.overrun ? 0 : tep_read_number(file->tep, number.next, size);
}

static const char *take_string(struct dat_bytes *from)
{
    struct dat_bytes string = take(from, strnlen(from->next, from->left) + 1);

    return string.overrun ? "" : string.next;
}

/* Text that follows its size, as a string to free. */
static char *take_text(const struct dat_file *file, struct dat_bytes *from, int size_bytes)
{
    struct dat_bytes text = take(from, take_number(file, from, size_bytes));

    return xstrndup(text.next, text.overrun ? 0 : text.left);
}

static struct dat_bytes from_offset(const struct dat_file *file, uint64_t offset)
{
    struct dat_bytes rest = file->whole;

    take(&rest, offset);
    return rest;
}

static struct dat_bytes take_compressed(const struct dat_file *file, struct dat_bytes *from,
                                        char **memory)
{
    uint64_t packed_size = take_number(file, from, 4);
    size_t size = take_number(file, from, 4);
    struct dat_bytes packed = take(from, packed_size);
    uLongf inflated = size;

    if (from->overrun || size > MAX_UNPACKED_BYTES)
        return damaged;
    *memory = xreallocarray(*memory, size + 1, 1);
    if (file->zlib ? uncompress((Bytef *)*memory, &inflated, (const Bytef *)packed.next,
                                packed.left) != Z_OK ||
                         inflated != size
                   : ZSTD_decompress(*memory, size, packed.next, packed.left) != size)
        return damaged;
    return (struct dat_bytes){*memory, size};
}

static void read_page_header(struct dat_file *file, struct dat_bytes *from)
{
    from->overrun |= strcmp(take_string(from), "header_page") != 0;

    char *text = take_text(file, from, 8);

    tep_parse_header_page(file->tep, text, strlen(text), tep_get_long_size(file->tep));
    free(text);
    /* So far it was that of the recording program, which may be narrower than the kernel. */
    tep_set_long_size(file->tep, tep_get_header_page_size(file->tep));
    from->overrun |= strcmp(take_string(from), "header_event") != 0;
    take(from, take_number(file, from, 8));
}

/* The library cannot follow every event's way of printing, and keeps its fields all the same. */
static void read_formats(struct dat_file *file, struct dat_bytes *from, const char *system)
{
    for (uint64_t count = take_number(file, from, 4); count && !from->overrun; count--) {
        char *text = take_text(file, from, 8);

        tep_parse_event(file->tep, text, strlen(text), system);
        free(text);
    }
}

static void read_description(struct dat_file *file, struct dat_bytes *from, enum option_id id)
{
    char *text = NULL;

    if (id == OPTION_HEADER_INFO)
        read_page_header(file, from);
    else if (id == OPTION_FTRACE_EVENTS)
        read_formats(file, from, "ftrace");
    else if (id == OPTION_EVENT_FORMATS)
        for (uint64_t count = take_number(file, from, 4); count && !from->overrun; count--)
            read_formats(file, from, take_string(from));
    else
        text = take_text(file, from, id == OPTION_CMDLINES ? 8 : 4);
    if (id == OPTION_KALLSYMS)
        tep_parse_kallsyms(file->tep, text);
    if (id == OPTION_CMDLINES)
        tep_parse_saved_cmdlines(file->tep, text);
    free(text);
}

static void read_clock_option(struct dat_file *file, struct dat_bytes *option, enum option_id id)
{
    if (id == OPTION_DATE || id == OPTION_OFFSET) {
        uint64_t offset = (uint64_t)strtoll(take_string(option), NULL, 0);

        file->offset_ns += offset * (id == OPTION_DATE ? NS_PER_US : 1);
    } else if (id == OPTION_TSC2NSEC) {
        file->tick_multiplier = (uint32_t)take_number(file, option, 4);
        file->tick_shift = (uint32_t)take_number(file, option, 4) % 64;
    }
}

/* Takes an offset and a size. What a cut file lacks of them is found when the pages are read. */
static void add_cpu(struct dat_file *file, struct dat_bytes *from, struct dat_cpu cpu)
{
    struct dat_bytes rest = from_offset(file, take_number(file, from, 8));
    uint64_t size = take_number(file, from, 8);

    from->overrun |= cpu.page_bytes < MIN_PAGE_BYTES || cpu.page_bytes > MAX_PAGE_BYTES ||
                     file->cpus.count == MAX_CPUS;
    if (!size || from->overrun)
        return;
    cpu.chunks_left = cpu.compressed ? (uint32_t)take_number(file, &rest, 4) : 0;
    cpu.data = cpu.compressed ? rest : take(&rest, size);
    vec_push(&file->cpus, cpu);
}

static bool take_label(struct dat_bytes *from, const char label[LABEL_BYTES])
{
    return from->left >= LABEL_BYTES && memcmp(from->next, label, LABEL_BYTES) == 0 &&
           take(from, LABEL_BYTES).left;
}

static bool read_v6_cpus(struct dat_file *file, struct dat_bytes from, uint32_t count)
{
    if (!take_label(&from, "flyrecord"))
        return false;
    for (uint32_t cpu = 0; cpu < count && !from.overrun; cpu++)
        add_cpu(file, &from, (struct dat_cpu){.number = cpu, .page_bytes = file->page_bytes});
    return !from.overrun;
}

static bool read_v6(struct dat_file *file, struct dat_bytes from)
{
    for (enum option_id id = OPTION_HEADER_INFO; id <= OPTION_CMDLINES; id++)
        read_description(file, &from, id);

    uint32_t cpus = (uint32_t)take_number(file, &from, 4);
    bool has_options = take_label(&from, "options  ");

    for (enum option_id id; has_options && (id = take_number(file, &from, 2));) {
        struct dat_bytes option = take(&from, take_number(file, &from, 4));

        read_clock_option(file, &option, id);
        /* An instance that is missing does not spoil the others. */
        if (id == OPTION_BUFFER &&
            !read_v6_cpus(file, from_offset(file, take_number(file, &option, 8)), cpus))
            vec_push(&file->cpus, (struct dat_cpu){damaged, .page_bytes = MIN_PAGE_BYTES});
    }
    return !from.overrun && read_v6_cpus(file, from, cpus);
}

/* As it is in the file. */
static struct dat_bytes raw_section(const struct dat_file *file, uint64_t offset, enum option_id id,
                                    bool *compressed)
{
    struct dat_bytes from = from_offset(file, offset);
    bool is_that = take_number(file, &from, 2) == id;

    *compressed = take_number(file, &from, 2) & SECTION_COMPRESSED;
    take(&from, 4); /* its description */

    uint64_t size = take_number(file, &from, 8);

    return is_that && !from.overrun ? take(&from, size) : damaged;
}

static struct dat_bytes section(const struct dat_file *file, uint64_t offset, enum option_id id,
                                char **memory)
{
    bool compressed;
    struct dat_bytes raw = raw_section(file, offset, id, &compressed);

    return compressed ? take_compressed(file, &raw, memory) : raw;
}

static void read_v7_buffer(struct dat_file *file, struct dat_bytes *option)
{
    struct dat_cpu cpu = {0};

    option->overrun |=
        raw_section(file, take_number(file, option, 8), OPTION_BUFFER, &cpu.compressed).overrun;
    take_string(option); /* the instance */
    take_string(option); /* the clock */
    cpu.page_bytes = (uint32_t)take_number(file, option, 4);
    for (uint64_t count = take_number(file, option, 4); count && !option->overrun; count--) {
        cpu.number = (uint32_t)take_number(file, option, 4);
        add_cpu(file, option, cpu);
    }
}

/* Notes where the sections are, by id. The next options are at OPTION_DONE. */
static bool read_v7_options(struct dat_file *file, struct dat_bytes from, uint64_t offsets[])
{
    for (;;) {
        enum option_id id = take_number(file, &from, 2);
        struct dat_bytes option = take(&from, take_number(file, &from, 4));

        read_clock_option(file, &option, id);
        if (id == OPTION_BUFFER)
            read_v7_buffer(file, &option);
        if (id == OPTION_DONE || (id >= OPTION_HEADER_INFO && id <= OPTION_CMDLINES))
            offsets[id] = take_number(file, &option, 8);
        if (id == OPTION_DONE || from.overrun || option.overrun)
            return !from.overrun && !option.overrun;
    }
}

static bool read_v7(struct dat_file *file, struct dat_bytes from)
{
    uint64_t offsets[OPTION_CMDLINES + 1] = {0};
    char *memory = NULL;

    file->zlib = strcmp(take_string(&from), "zlib") == 0;
    take_string(&from); /* its version */
    offsets[OPTION_DONE] = take_number(file, &from, 8);

    bool sound = !from.overrun;

    for (unsigned count = 0; sound && offsets[OPTION_DONE]; count++)
        sound = count < MAX_OPTION_SECTIONS &&
                read_v7_options(file, section(file, offsets[OPTION_DONE], OPTION_DONE, &memory),
                                offsets);
    for (enum option_id id = OPTION_HEADER_INFO; sound && id <= OPTION_CMDLINES; id++) {
        if (!offsets[id])
            continue;
        from = section(file, offsets[id], id, &memory);
        read_description(file, &from, id);
        sound = !from.overrun;
    }
    free(memory);
    return sound && offsets[OPTION_HEADER_INFO];
}

bool dat_file_open(struct dat_file *file, const char *bytes, size_t size)
{
    struct dat_bytes from = {bytes, size};

    *file = (struct dat_file){.tep = must_allocate(tep_alloc()), .whole = from};
    take(&from, MAGIC_BYTES);

    const char *version = take_string(&from);

    tep_set_file_bigendian(file->tep,
                           take_number(file, &from, 1) ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
    tep_set_long_size(file->tep, (int)take_number(file, &from, 1));
    file->page_bytes = (uint32_t)take_number(file, &from, 4);
    if (strcmp(version, "6") == 0)
        return read_v6(file, from);
    return strcmp(version, "7") == 0 && read_v7(file, from);
}

void dat_file_close(struct dat_file *file)
{
    tep_free(file->tep);
    vec_free(&file->cpus);
}

struct dat_bytes dat_file_next_pages(const struct dat_file *file, struct dat_cpu *cpu,
                                     char **memory)
{
    if (cpu->compressed ? !cpu->chunks_left : !cpu->data.left)
        return (struct dat_bytes){.overrun = cpu->data.overrun};
    if (!cpu->compressed)
        return take(&cpu->data, cpu->data.left);
    cpu->chunks_left--;
    return take_compressed(file, &cpu->data, memory);
}

uint64_t dat_file_time_ns(const struct dat_file *file, uint64_t timestamp)
{
    if (file->tick_multiplier)
        timestamp = (uint64_t)((__uint128_t)timestamp * file->tick_multiplier >> file->tick_shift);
    return timestamp + file->offset_ns;
}
