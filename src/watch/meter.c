#include "watch/meter.h"

struct meter_reading {
    struct sample_row row;
    struct histogram timed; /* every I/O that took `quick_ns` or more is among these */
    uint64_t ios;
    uint64_t service_ns;
};

static struct meter_reading *reading_for(struct map *readings, uint64_t key)
{
    struct meter_reading *reading = map_get(readings, key);

    if (!reading) {
        reading = xcalloc(1, sizeof(*reading));
        map_put(readings, key, reading);
    }
    return reading;
}

static void add_load(struct meter_reading *reading, const struct load_event *load,
                     const struct fact *fact)
{
    struct sample_row *row = &reading->row;

    reading->ios += load->ios;
    reading->service_ns += load->service_ns;
    row->flushes += load->op == OP_FLUSH ? load->ios : 0;
    if (load->op == OP_READ || load->op == OP_WRITE) {
        *(load->op == OP_READ ? &row->reads : &row->writes) += load->ios;
        *(load->op == OP_READ ? &row->read_bytes : &row->write_bytes) += load->bytes;
    }
    if (fact->form == HOLDS_BIO && load->ios) {
        histogram_add(&reading->timed, span_ns(fact->span));
        row->errors += fact->bio.error != 0;
    }
}

void meter_add(struct meter *meter, const struct fact *fact)
{
    struct event event;

    if (fact->is_pending || !fact_as_load(fact, &event))
        return;
    add_load(reading_for(&meter->devices, event.load.device), &event.load, fact);
    if (event.thread && !event.load.passed_on)
        add_load(reading_for(&meter->threads, event.thread), &event.load, fact);
}

/* Zero if it is that of an I/O that was only counted. */
static uint64_t percentile_of(const struct meter_reading *reading, double percent)
{
    double untimed = (double)(reading->ios - reading->timed.count);
    double rank = (double)reading->ios * percent / 100 - untimed;

    if (!reading->ios)
        return NO_TIME;
    if (rank <= 0)
        return 0;
    return histogram_percentile(&reading->timed,
                                MIN(100 * rank / (double)reading->timed.count, 100));
}

static struct sample_row row_of(const struct meter_reading *reading)
{
    struct sample_row row = reading->row;

    row.p50_ns = percentile_of(reading, 50);
    row.p99_ns = percentile_of(reading, 99);
    row.max_ns = reading->ios ? reading->timed.max : NO_TIME;
    return row;
}

static void free_readings(struct map *readings)
{
    map_for_each (entry, readings)
        histogram_free(&((struct meter_reading *)entry->value)->timed);
    map_free_with_values(readings);
}

static void take_processes(const struct meter *meter, const struct model *model,
                           struct sample *sample)
{
    struct map processes = {0};

    map_for_each (entry, &meter->threads) {
        const struct thread *thread = model_find_thread(model, (uint32_t)entry->key);
        const struct meter_reading *part = entry->value;

        if (!thread)
            continue;

        struct meter_reading *whole = reading_for(&processes, (uintptr_t)thread->process);

        whole->row.process = thread->process;
        whole->row.read_bytes += part->row.read_bytes;
        whole->row.write_bytes += part->row.write_bytes;
        whole->ios += part->ios;
        histogram_merge(&whole->timed, &part->timed);
    }
    map_for_each (entry, &processes)
        vec_push(&sample->processes, row_of(entry->value));
    free_readings(&processes);
}

void meter_take(struct meter *meter, const struct model *model, struct sample *sample)
{
    map_for_each (entry, &meter->devices) {
        const struct meter_reading *reading = entry->value;
        struct sample_row row = row_of(reading);

        row.device = model_find_device(model, (uint32_t)entry->key);
        row.depth = (double)reading->service_ns / (double)MAX(sample->to_ns - sample->from_ns, 1);
        if (row.device)
            vec_push(&sample->devices, row);
    }
    take_processes(meter, model, sample);
    meter_free(meter);
}

void meter_free(struct meter *meter)
{
    free_readings(&meter->devices);
    free_readings(&meter->threads);
}
