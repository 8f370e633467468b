/* The parts of the page that run over time: each device's measures, latencies and offsets. */
#include <inttypes.h>
#include <stdio.h>

#include "output/html/parts.h"

void grid_row_write(struct json *json, struct grid_row row)
{
    for (size_t i = 0; i < row.count; i++) {
        json_unsigned(json, NULL, row.cells[i].column - (i ? row.cells[i - 1].column : 0));
        json_unsigned(json, NULL, row.cells[i].amount);
    }
}

/* An array for each row that has cells: its number counted from `base`, then those. */
static void write_grid(struct json *json, const char *key, const struct grid *grid, uint64_t base)
{
    json_begin_array(json, key);
    for (size_t i = 0; i < grid->rows.count; i++) {
        if (!grid->rows.items[i].count)
            continue;
        json_begin_array(json, NULL);
        json_unsigned(json, NULL, grid->first_row + i - base);
        grid_row_write(json, grid->rows.items[i]);
        json_end_array(json);
    }
    json_end_array(json);
}

/* Without the zeros at its end. */
static void write_series(struct json *json, const char *key, const uint64_t *values, size_t length)
{
    while (length && !values[length - 1])
        length--;
    json_ids(json, key, values, length);
}

static void write_track(struct json *json, const char *key, const struct history *history,
                        const struct track *track)
{
    if (!track) {
        json_null(json, key);
        return;
    }
    json_begin_object(json, key);
    json_begin_object(json, "measures");
    for (unsigned measure = 0; measure < MEASURE_COUNT; measure++) {
        uint64_t values[HISTORY_STEPS];

        history_measure(history, track, measure, values);
        write_series(json, name_of(&measure_names, measure), values, history_length(history));
    }
    json_end_object(json);
    json_begin_object(json, "latencies");
    for (unsigned activity = 0; activity < ACTIVITY_COUNT; activity++)
        write_grid(json, name_of(&activity_names, activity), &track->latencies[activity], 0);
    json_end_object(json);
    json_end_object(json);
}

void part_history(const struct part_job *job)
{
    struct history *history = job->html->history;
    struct json *json = job->json;

    if (job->cuts)
        history_coarsen(history);

    size_t length = history_length(history);

    json_unsigned(json, "step_ns", history_step_ns(history));
    json_unsigned(json, "length", length);
    json_unsigned(json, "rows_per_doubling", LATENCY_ROWS_PER_DOUBLING);
    write_series(json, "lost", history->lost, length);
    write_track(json, "calls", history, history->calls.steps.count ? &history->calls : NULL);
    json_begin_array(json, "devices");
    for (size_t i = 0; i < job->device_count; i++)
        write_track(json, NULL, history, history_track(history, job->devices[i]->device));
    json_end_array(json);
}

void part_offsets(const struct part_job *job)
{
    struct json *json = job->json;

    json_begin_array(json, "devices");
    for (size_t i = 0; i < job->device_count; i++) {
        struct track *track = history_track(job->html->history, job->devices[i]->device);

        if (!track || !track->sector_shift) {
            json_null(json, NULL);
            continue;
        }
        if (job->cuts)
            track_coarsen_offsets(track);

        uint64_t base = track->lowest_sector >> track->sector_shift;
        char first_sector[24];

        /* As text, since the script's numbers hold only 53 bits. */
        snprintf(first_sector, sizeof(first_sector), "%" PRIu64, base << track->sector_shift);
        json_begin_object(json, NULL);
        json_string(json, "first_sector", first_sector);
        json_unsigned(json, "sectors_per_row", 1ULL << track->sector_shift);
        json_unsigned(json, "steps_per_column", 1ULL << track->offset_step_shift);
        write_grid(json, "read", &track->offsets[ACTIVITY_READ], base);
        write_grid(json, "write", &track->offsets[ACTIVITY_WRITE], base);
        json_end_object(json);
    }
    json_end_array(json);
}
