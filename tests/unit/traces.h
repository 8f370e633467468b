/* For tests of the store: made-up events, and trace files in memory. */
#pragma once

#include "unit.h"

#include "base/vec.h"
#include "event/schema.h"
#include "event/source.h"

typedef VEC(struct event) event_list;
typedef VEC(uint8_t) byte_list;

extern const struct trace_info sample_info;

void set_random_field(struct event *event, const struct field *field, uint64_t *seed);

/* Every plain kind in turn, with values of every width that repeat often enough to be predicted. */
void add_random_events(event_list *events, size_t count, uint64_t seed);

/* Random 4 KiB direct reads by several threads, seven events each, with jitter in every time. */
void add_reads(event_list *events, size_t count, uint64_t seed);

bool events_equal(const struct event *a, const struct event *b);

void add_bytes(byte_list *bytes, const void *more, size_t size);
int file_holding(const void *bytes, size_t size);
byte_list contents_of(int fd);

/* A whole trace, in chunks of at most so many events. */
byte_list trace_of(const event_list *events, size_t chunk_events);

struct reading {
    int result; /* of opening */
    struct error error;
    struct trace_info info;
    event_list events; /* without the reports of damage */
    uint64_t damage_reports;
    uint64_t damage_count;
    VEC(char *) texts;
};

/* Both assert that times never decrease. */
struct reading read_file(int fd);
struct reading read_bytes(const void *bytes, size_t size);
void reading_free(struct reading *reading);

/* That the reading is undamaged and holds just these events. */
void assert_holds(const struct reading *reading, const event_list *events);
