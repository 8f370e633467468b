#include "stats/system/interrupts.h"

#include <stdio.h>

#include <xxhash.h>

#include "event/schema.h"

static struct interrupt_source describe(enum interrupt_level level, const struct irq_event *irq)
{
    struct interrupt_source source = {level, level == LEVEL_HARD && irq->source == IRQ_DEVICE};

    if (source.has_number) {
        source.number = irq->number;
        memcpy(source.name, irq->name, sizeof(irq->name));
    } else {
        snprintf(source.name, sizeof(source.name), "%s",
                 level == LEVEL_SOFT ? name_of(&softirq_names, irq->softirq)
                                     : name_of(&irq_source_names, irq->source));
    }
    return source;
}

/* Devices that share a line differ by name. */
static struct interrupt_source *source_of(struct interrupts *interrupts, enum interrupt_level level,
                                          const struct irq_event *irq)
{
    uint64_t seed = (uint64_t)irq->number << 32 | level << 16 | irq->source << 8 | irq->softirq;
    uint64_t key = XXH3_64bits_withSeed(irq->name, sizeof(irq->name), seed);
    struct interrupt_source *source = map_get(&interrupts->by_key, key);

    if (source)
        return source;
    source = xmalloc(sizeof(*source));
    vec_push(&interrupts->sources, source);
    *source = describe(level, irq);
    map_put(&interrupts->by_key, key, source);
    return source;
}

static void leave(const struct interrupts *interrupts, struct cpu_interrupts *cpu,
                  enum interrupt_level level, uint64_t now_ns)
{
    struct interrupt_source *source = cpu->open[level].source;
    uint64_t since_ns = cpu->open[level].since_ns;

    cpu->open[level].source = NULL;
    if (!source || since_ns < interrupts->gap_end_ns)
        return;

    uint64_t ns = now_ns - since_ns - MIN(cpu->open[level].nested_ns, now_ns - since_ns);

    if (level == LEVEL_HARD)
        cpu->open[LEVEL_SOFT].nested_ns += ns;
    if (selection_has_time(interrupts->scope.selection, since_ns)) {
        cpu->ns[level] += ns;
        time_total_add(&source->time, ns);
    }
}

static void on_event(void *context, const struct event *event,
                     const struct event_subject *subject UNUSED)
{
    struct interrupts *interrupts = context;
    bool enters = event->kind == EVENT_IRQ_ENTER || event->kind == EVENT_SOFTIRQ_ENTER;
    enum interrupt_level level =
        event->kind == EVENT_IRQ_ENTER || event->kind == EVENT_IRQ_EXIT ? LEVEL_HARD : LEVEL_SOFT;

    if (event_is_gap(event))
        interrupts->gap_end_ns = MAX(interrupts->gap_end_ns, gap_end_ns(event));
    if (!enters && event->kind != EVENT_IRQ_EXIT && event->kind != EVENT_SOFTIRQ_EXIT)
        return;
    while (interrupts->cpus.count <= event->cpu)
        vec_push(&interrupts->cpus, (struct cpu_interrupts){0});

    struct cpu_interrupts *cpu = &interrupts->cpus.items[event->cpu];

    if (!enters) {
        leave(interrupts, cpu, level, event->time_ns);
        return;
    }
    cpu->open[level].source = source_of(interrupts, level, &event->irq);
    cpu->open[level].since_ns = event->time_ns;
    cpu->open[level].nested_ns = 0;
}

void interrupts_observe(struct interrupts *interrupts, struct scope scope)
{
    *interrupts = (struct interrupts){scope};
    if (model_info(scope.model)->layers & LAYER_BIT(LAYER_IRQ))
        model_observe(scope.model, &(struct observer){interrupts, .event = on_event});
}

static int compare_sources(const void *a, const void *b)
{
    const struct interrupt_source *left = *(struct interrupt_source *const *)a;
    const struct interrupt_source *right = *(struct interrupt_source *const *)b;

    if (left->time.total_ns != right->time.total_ns)
        return left->time.total_ns < right->time.total_ns ? 1 : -1;
    return strcmp(left->name, right->name);
}

void interrupts_finish(struct interrupts *interrupts)
{
    vec_sort(&interrupts->sources, compare_sources);
}

void interrupts_free(struct interrupts *interrupts)
{
    vec_for_each (source, &interrupts->sources)
        free(*source);
    vec_free(&interrupts->sources);
    vec_free(&interrupts->cpus);
    map_free(&interrupts->by_key);
}
