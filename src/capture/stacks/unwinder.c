#include "capture/stacks/unwinder.h"

#include <string.h>
#include <unistd.h>
#include <xxhash.h>

enum {
    MAX_REMEMBERED = 256,
    REMEMBERED_PER_START = 8, /* callers may differ, and leave the innermost frame where it was */
    ANY_THREAD = 1,
};

/* DWARF numbers the registers in its own order. */
#ifdef __x86_64__
static const uint8_t dwarf_registers[] = {10, 12, 11, 5, 13, 14, 4, 19, 9, 8, 7, 6, 3, 2, 1, 0, 16};
#define ADDRESS_MASK UINT64_MAX
#define LINK_REGISTER USER_PC /* it has none */
#else
static const uint8_t dwarf_registers[] = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
                                          11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
                                          22, 23, 24, 25, 26, 27, 28, 29, 30, 31};
#define ADDRESS_MASK ((1ULL << 48) - 1) /* above it, a return address may be signed */
#define LINK_REGISTER 30                /* the innermost return address may be there alone */
#endif

struct stack_word {
    uint32_t offset; /* in the sample */
    uint64_t value;
};

/*
 * Unwinding takes a hundred times as long as seeing that a stack which starts at the same place
 * has the same return addresses in the same words.
 */
struct remembered {
    struct remembered *next; /* with the same start */
    struct backtrace backtrace;
    VEC(struct stack_word) evidence;
};

struct module {
    const struct unwinder *unwinder;
    const struct mapped_file *file;
    Dwfl_Module *dwfl;
    struct symbol_table *symbols; /* NULL until a name is wanted */
};

struct unwinder {
    struct code_map map;
    struct symbol_cache *symbols;
    Dwfl *dwfl; /* NULL until there is a stack to unwind */
    struct module *modules;
    struct map remembered; /* by start */
    size_t remembered_count;

    /* While it unwinds */
    const struct stack_sample *sample;
    const char *stack;
    struct remembered *result;
    VEC(struct stack_word) words_read; /* since the last frame */
    bool ran_out;                      /* likewise: a word was not in the sample */
};

/* No descriptor is kept, as there may be thousands of modules. */
static int find_elf(Dwfl_Module *dwfl UNUSED, void **context, const char *name UNUSED,
                    Dwarf_Addr base UNUSED, char **path UNUSED, Elf **elf)
{
    const struct module *module = *context;
    int fd = code_map_open(&module->unwinder->map, module->file);

    if (fd >= 0) {
        *elf = elf_begin(fd, ELF_C_READ_MMAP_PRIVATE, NULL);
        elf_cntl(*elf, ELF_C_FDDONE);
        close(fd);
    }
    return -1;
}

/* The library's own search knows no other root, and may ask a server. */
static int find_debug_file(Dwfl_Module *dwfl, void **context, const char *name UNUSED,
                           Dwarf_Addr base UNUSED, const char *path UNUSED, const char *link UNUSED,
                           GElf_Word crc UNUSED, char **found UNUSED)
{
    const struct module *module = *context;
    const unsigned char *build_id = NULL;
    GElf_Addr ignored;
    int size = dwfl_module_build_id(dwfl, &build_id, &ignored);

    return code_map_open_debug_file(&module->unwinder->map, build_id, size);
}

static pid_t next_thread(Dwfl *dwfl UNUSED, void *unwinder, void **thread_context)
{
    bool is_first = !*thread_context;

    *thread_context = unwinder;
    return is_first ? ANY_THREAD : 0;
}

static bool word_at(const struct unwinder *unwinder, uint64_t offset, uint64_t *value)
{
    if (offset >= unwinder->sample->size || unwinder->sample->size - offset < sizeof(*value))
        return false;
    memcpy(value, unwinder->stack + offset, sizeof(*value));
    *value &= ADDRESS_MASK;
    return true;
}

static bool read_word(Dwfl *dwfl UNUSED, Dwarf_Addr address, Dwarf_Word *value, void *context)
{
    struct unwinder *unwinder = context;
    uint64_t offset = address - unwinder->sample->address;

    if (!word_at(unwinder, offset, value)) {
        unwinder->ran_out = true;
        return false;
    }
    vec_push(&unwinder->words_read, (struct stack_word){(uint32_t)offset, *value});
    return true;
}

static bool set_registers(Dwfl_Thread *thread, void *context)
{
    const struct unwinder *unwinder = context;
    Dwarf_Word values[ARRAY_SIZE(dwarf_registers)];

    for (size_t i = 0; i < ARRAY_SIZE(values); i++)
        values[i] = unwinder->sample->registers[dwarf_registers[i]] & ADDRESS_MASK;
    dwfl_thread_state_register_pc(thread, unwinder->sample->registers[USER_PC]);
    return dwfl_thread_state_registers(thread, 0, ARRAY_SIZE(values), values);
}

static void start_library(struct unwinder *unwinder)
{
    static const Dwfl_Callbacks files = {find_elf, find_debug_file};
    static const Dwfl_Thread_Callbacks threads = {next_thread, .memory_read = read_word,
                                                  .set_initial_registers = set_registers};

    unwinder->dwfl = must_allocate(dwfl_begin(&files));
    for (size_t i = 0; i < unwinder->map.files.count; i++) {
        const struct mapped_file *file = &unwinder->map.files.items[i];
        struct module *module = &unwinder->modules[i];
        void **context;

        *module = (struct module){unwinder, file};
        module->dwfl =
            must_allocate(dwfl_report_module(unwinder->dwfl, file->path, file->start, file->end));
        dwfl_module_info(module->dwfl, &context, NULL, NULL, NULL, NULL, NULL, NULL);
        *context = module;
    }
    dwfl_report_end(unwinder->dwfl, NULL, NULL);
    dwfl_attach_state(unwinder->dwfl, NULL, ANY_THREAD, &threads, unwinder);
}

static int add_frame(Dwfl_Frame *frame, void *context)
{
    struct unwinder *unwinder = context;
    struct backtrace *backtrace = &unwinder->result->backtrace;
    Dwarf_Addr pc;

    if (backtrace->depth == MAX_FRAMES || !dwfl_frame_pc(frame, &pc, NULL))
        return DWARF_CB_ABORT;
    vec_for_each (word, &unwinder->words_read)
        if (word->value == pc)
            vec_push(&unwinder->result->evidence, *word);
    unwinder->words_read.count = 0;
    unwinder->ran_out = false;
    backtrace->addresses[backtrace->depth] = pc - (backtrace->depth > 0);
    backtrace->depth++;
    return DWARF_CB_OK;
}

static bool still_holds(const struct unwinder *unwinder, const struct remembered *remembered)
{
    uint64_t value;

    vec_for_each (word, &remembered->evidence)
        if (!word_at(unwinder, word->offset, &value) || value != word->value)
            return false;
    return true;
}

static void forget_from(struct unwinder *unwinder, struct remembered *remembered)
{
    for (struct remembered *next; remembered; remembered = next) {
        next = remembered->next;
        vec_free(&remembered->evidence);
        free(remembered);
        unwinder->remembered_count--;
    }
}

static void forget_all(struct unwinder *unwinder)
{
    map_for_each (entry, &unwinder->remembered)
        forget_from(unwinder, entry->value);
    map_free(&unwinder->remembered);
}

static uint64_t start_of(const struct stack_sample *sample)
{
    const uint64_t *registers = sample->registers;
    uint64_t start[] = {registers[USER_PC], registers[USER_SP], registers[LINK_REGISTER],
                        sample->size};

    return XXH3_64bits(start, sizeof(start));
}

const struct backtrace *unwinder_unwind(struct unwinder *unwinder,
                                        const struct stack_sample *sample, const char *stack)
{
    uint64_t start = start_of(sample);
    unsigned count = 0;

    unwinder->sample = sample;
    unwinder->stack = stack;
    for (struct remembered *known = map_get(&unwinder->remembered, start); known;
         known = known->next) {
        if (still_holds(unwinder, known))
            return &known->backtrace;
        if (++count == REMEMBERED_PER_START - 1) {
            forget_from(unwinder, known->next);
            known->next = NULL;
        }
    }
    if (unwinder->remembered_count == MAX_REMEMBERED)
        forget_all(unwinder);
    if (!unwinder->dwfl)
        start_library(unwinder);

    struct remembered *result = unwinder->result = xcalloc(1, sizeof(*result));

    /* The library takes a return address that it cannot read for the end of the stack. */
    result->backtrace.complete =
        dwfl_getthread_frames(unwinder->dwfl, ANY_THREAD, add_frame, unwinder) == 0 &&
        !unwinder->ran_out;
    /* These made it stop, and another stack may go on. */
    vec_for_each (word, &unwinder->words_read)
        vec_push(&result->evidence, *word);
    unwinder->words_read.count = 0;
    result->next = map_get(&unwinder->remembered, start);
    map_put(&unwinder->remembered, start, result);
    unwinder->remembered_count++;
    return &result->backtrace;
}

static int compare_with_code(const void *key, const void *item)
{
    uint64_t address = *(const uint64_t *)key;
    const struct mapped_file *file = ((const struct module *)item)->file;

    return address < file->code_start ? -1 : address >= file->code_end;
}

struct code_place unwinder_locate(struct unwinder *unwinder, uint64_t address)
{
    struct module *module = bsearch(&address, unwinder->modules, unwinder->map.files.count,
                                    sizeof(*module), compare_with_code);

    if (!module)
        return (struct code_place){0};

    const struct mapped_file *file = module->file;
    const char *slash = strrchr(file->path, '/');
    Dwarf_Addr bias = file->start;

    if (!module->symbols)
        module->symbols = symbol_cache_table(
            unwinder->symbols, module->dwfl,
            XXH3_64bits_withSeed(file->path, strlen(file->path), file->device << 24 ^ file->inode));

    bool in_elf = dwfl_module_getelf(module->dwfl, &bias);

    return (struct code_place){symbol_table_find(module->symbols, address - file->start),
                               slash ? slash + 1 : file->path, in_elf, address - bias};
}

struct unwinder *unwinder_new(const struct code_map *map, struct symbol_cache *symbols)
{
    struct unwinder *unwinder = xcalloc(1, sizeof(*unwinder));

    unwinder->map = *map;
    unwinder->symbols = symbols;
    unwinder->modules = xcalloc(map->files.count, sizeof(*unwinder->modules));
    return unwinder;
}

const struct code_map *unwinder_map(const struct unwinder *unwinder)
{
    return &unwinder->map;
}

void unwinder_free(struct unwinder *unwinder)
{
    forget_all(unwinder);
    dwfl_end(unwinder->dwfl);
    code_map_free(&unwinder->map);
    vec_free(&unwinder->words_read);
    free(unwinder->modules);
    free(unwinder);
}
