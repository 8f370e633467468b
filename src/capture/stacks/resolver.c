#include "capture/stacks/resolver.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/uio.h>

#include "base/list.h"
#include "base/units.h"
#include "capture/machine/sysfs.h"
#include "capture/stacks/jit_map.h"
#include "capture/stacks/unwinder.h"

/* A library may have been swapped for another of the same size, which no layout shows. */
#define MAP_TRUSTED_NS (5 * NS_PER_S)
#define SILENCE_NS (10 * NS_PER_S)

enum {
    MAX_PROCESSES = 8192,
    MAX_PROGRAMS = 128, /* each holds a few descriptors */
    MAX_SYMBOLS = 4 << 20,
    MAX_NAME_BYTES = 200,
};

/* A server and its forks are one. */
struct running_program {
    struct unwinder *unwinder;
    size_t processes;
};

struct sampled_process {
    struct list_node recent;
    uint32_t pid;
    struct code_layout layout;
    uint64_t mapped_ns;
    uint64_t seen_ns;
    struct running_program *program;
    struct jit_map jit;
};

struct resolver {
    struct map processes; /* by pid */
    struct list recent;   /* the same, least recently seen first */
    struct map programs;  /* by the hash of their code map */
    struct symbol_cache symbols;
    char stack[MAX_STACK_BYTES];
    char text[MAX_FRAMES * (MAX_NAME_BYTES + 1) + sizeof("...;")];
};

static void leave_program(struct resolver *resolver, struct running_program *program)
{
    if (!program || --program->processes)
        return;
    map_remove(&resolver->programs, unwinder_map(program->unwinder)->hash);
    unwinder_free(program->unwinder);
    free(program);
}

/* Takes over `map`. */
static struct running_program *join_program(struct resolver *resolver, struct code_map *map)
{
    struct running_program *program = map_get(&resolver->programs, map->hash);

    if (program) {
        code_map_free(map);
    } else {
        program = xcalloc(1, sizeof(*program));
        program->unwinder = unwinder_new(map, &resolver->symbols);
        map_put(&resolver->programs, map->hash, program);
    }
    program->processes++;
    return program;
}

static void forget(struct resolver *resolver, struct sampled_process *process)
{
    map_remove(&resolver->processes, process->pid);
    list_remove(&resolver->recent, &process->recent);
    leave_program(resolver, process->program);
    jit_map_free(&process->jit);
    free(process);
}

static void forget_seen_before(struct resolver *resolver, uint64_t time_ns)
{
    for (struct sampled_process *oldest;
         (oldest = list_item(resolver->recent.first, struct sampled_process, recent)) &&
         (oldest->seen_ns < time_ns || resolver->processes.count >= MAX_PROCESSES ||
          resolver->programs.count >= MAX_PROGRAMS);)
        forget(resolver, oldest);
}

/* The last of its ids is the one in its own namespace. */
static uint32_t own_pid(uint32_t pid)
{
    char status[4096];

    sysfs_read(status, sizeof(status), "/proc/%u/status", pid);

    char *line = strstr(status, "\nNStgid:\t");

    if (!line)
        return pid;
    *strchrnul(line + 1, '\n') = '\0';
    return (uint32_t)strtoul(strrchr(line, '\t'), NULL, 10);
}

/* NULL if its mappings are not known. Those read earlier serve once it has exited. */
static struct sampled_process *process_of(struct resolver *resolver,
                                          const struct stack_sample *sample)
{
    struct sampled_process *process = map_get(&resolver->processes, sample->pid);
    const struct code_layout *layout = &sample->layout;
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    struct code_map map;

    if (process && (process->layout.code_start != layout->code_start ||
                    process->layout.stack_top != layout->stack_top)) {
        forget(resolver, process);
        process = NULL;
    }

    bool is_current = process && process->layout.code_pages == layout->code_pages &&
                      now_ns < process->mapped_ns + MAP_TRUSTED_NS;
    bool is_read = !is_current && code_map_read(&map, sample->pid, layout);

    if (process) {
        list_remove(&resolver->recent, &process->recent);
    } else if (is_read) {
        process = xcalloc(1, sizeof(*process));
        process->pid = sample->pid;
        process->jit.own_pid = own_pid(sample->pid);
        map_put(&resolver->processes, sample->pid, process);
    } else {
        return NULL;
    }
    if (is_read) {
        struct running_program *former = process->program;

        forget_seen_before(resolver, 0);
        process->program = join_program(resolver, &map);
        leave_program(resolver, former);
        process->layout = *layout;
        process->mapped_ns = now_ns;
    }
    process->seen_ns = now_ns;
    list_append(&resolver->recent, &process->recent);
    return process;
}

void resolver_meet(struct resolver *resolver, const struct stack_sample *sample)
{
    process_of(resolver, sample);
}

/* A thread that has woken meanwhile has changed its stack. The file ends in its sp and pc. */
static bool copy_from_sleeper(struct resolver *resolver, const struct stack_sample *sample)
{
    struct iovec to = {resolver->stack, sample->size};
    // NOLINTNEXTLINE(performance-no-int-to-ptr): it is another process's address
    struct iovec from = {(void *)sample->address, sample->size};
    char where[64];
    char now[256];

    memset(resolver->stack, 0, sample->size);
    snprintf(where, sizeof(where), " 0x%" PRIx64 " 0x%" PRIx64, sample->registers[USER_SP],
             sample->registers[USER_PC]);
    return process_vm_readv((pid_t)sample->tid, &to, 1, &from, 1, 0) > 0 &&
           sysfs_read(now, sizeof(now), "/proc/%u/syscall", sample->tid) && strstr(now, where);
}

/* Returns the new end. Java's names have semicolons, and Rust's may. */
static char *append_frame(char *end, const struct code_place *place)
{
    char *start = end;

    if (place->function)
        end = mempcpy(end, place->function, strnlen(place->function, MAX_NAME_BYTES));
    else
        end += snprintf(end, MAX_NAME_BYTES, "%.*s+0x%" PRIx64, MAX_NAME_BYTES / 2, place->file,
                        place->offset);
    while ((start = memchr(start, ';', (size_t)(end - start))))
        *start = ':';
    *end = ';';
    return end + 1;
}

char *resolver_name_frames(struct resolver *resolver, const struct stack_sample *sample)
{
    struct sampled_process *process = process_of(resolver, sample);

    if (!process || (sample->uncopied && !copy_from_sleeper(resolver, sample)))
        return NULL;

    struct unwinder *unwinder = process->program->unwinder;
    const struct backtrace *backtrace =
        unwinder_unwind(unwinder, sample, sample->uncopied ? resolver->stack : sample->stack);
    bool jit_is_fresh = false;
    char *end = resolver->text;
    uint32_t named = 0;

    for (; named < backtrace->depth; named++) {
        struct code_place place = unwinder_locate(unwinder, backtrace->addresses[named]);

        if (!place.in_elf && !jit_is_fresh)
            jit_map_refresh(&process->jit, unwinder_map(unwinder));
        jit_is_fresh |= !place.in_elf;
        if (!place.function)
            place.function = jit_map_find(&process->jit, backtrace->addresses[named]);
        /* It is not known to be code, so what follows may be no stack at all. */
        if (!place.function && !place.file)
            break;
        end = append_frame(end, &place);
    }
    if (!named)
        return NULL;
    if (named < backtrace->depth || !backtrace->complete)
        end = stpcpy(end, "...;");
    return xstrndup(resolver->text, (size_t)(end - 1 - resolver->text));
}

void resolver_tidy(struct resolver *resolver)
{
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

    if (resolver->symbols.symbols + resolver->symbols.tables.count < MAX_SYMBOLS) {
        forget_seen_before(resolver, now_ns - MIN(now_ns, SILENCE_NS));
        return;
    }
    forget_seen_before(resolver, UINT64_MAX);
    symbol_cache_clear(&resolver->symbols);
}

struct resolver *resolver_new(void)
{
    return xcalloc(1, sizeof(struct resolver));
}

void resolver_free(struct resolver *resolver)
{
    forget_seen_before(resolver, UINT64_MAX);
    symbol_cache_clear(&resolver->symbols);
    map_free(&resolver->processes);
    map_free(&resolver->programs);
    free(resolver);
}
