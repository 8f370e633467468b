/* The flight recorder and rotation: files that start in the middle of a recording. */
#include "traces.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/units.h"
#include "cli/record/numbered_files.h"
#include "store/bounded/flight.h"
#include "store/bounded/name_table.h"
#include "store/bounded/rotation.h"

enum {
    BATCH_EVENTS = 500,
    RING_BYTES = 256 << 10,
    READER = 70000, /* a thread of add_reads() */
};

struct files {
    VEC(int) fds;
    size_t finished;
    const char *device; /* to write to instead */
};

static int create_file(void *context, struct error *error UNUSED)
{
    struct files *files = context;
    int fd = files->device ? open(files->device, O_WRONLY) : file_holding("", 0);

    assert_int_equal(files->finished, files->fds.count);
    vec_push(&files->fds, fd);
    return fd;
}

static int finish_file(void *context, uint64_t bytes, uint64_t duration_ns UNUSED,
                       struct error *error UNUSED)
{
    struct files *files = context;
    int fd = files->fds.items[files->finished++];

    assert_int_equal(lseek(fd, 0, SEEK_CUR), bytes);
    return 0;
}

static struct trace_series series_of(struct files *files)
{
    return (struct trace_series){files, create_file, finish_file};
}

static void files_free(struct files *files)
{
    vec_for_each (fd, &files->fds)
        close(*fd);
    vec_free(&files->fds);
}

static struct event task_named(uint32_t thread, const char *comm, uint64_t time_ns)
{
    struct event event = {time_ns, thread, EVENT_TASK, .task.process = thread};

    memcpy(event.task.comm, comm, strlen(comm));
    return event;
}

static struct event file_named(uint64_t file, const char *path)
{
    return (struct event){.kind = EVENT_FILE, .file.file = file, .file.path = blob_of(path)};
}

/* A thread's name, and then many reads. */
static event_list named_reads(size_t count)
{
    event_list events = {0};

    vec_push(&events, task_named(READER, "first", 0));
    add_reads(&events, count, 1);
    return events;
}

/* Where in the recording a file's events lie. */
struct extent {
    size_t first;
    size_t end;
    char comm[COMM_SIZE]; /* the name that was carried over for READER */
};

/* Asserts that the file is whole, and that it is carried names and then a run of the recording. */
static struct extent extent_of(int fd, const event_list *recording)
{
    struct extent extent = {0};

    lseek(fd, 0, SEEK_SET);

    struct reading reading = read_file(fd);
    uint64_t origin_ns = reading.info.started_ns - sample_info.started_ns;
    struct event *event = reading.events.items;
    const struct event *last = event + reading.events.count - 1;

    assert_int_equal(reading.damage_reports, 0);
    assert_int_equal(last->kind, EVENT_END);
    for (; event_kinds[event->kind].role == ROLE_NAME && event->time_ns == 0; event++) {
        if (event->kind == EVENT_TASK && event->thread == READER)
            memcpy(extent.comm, event->task.comm, COMM_SIZE);
    }
    while (recording->items[extent.first].time_ns <= origin_ns)
        extent.first++;
    for (extent.end = extent.first; event < last; event++) {
        event->time_ns += origin_ns;
        assert_true(events_equal(event, &recording->items[extent.end++]));
    }
    reading_free(&reading);
    return extent;
}

static struct event_batch batch_at(const event_list *events, size_t first, size_t end)
{
    return (struct event_batch){events->items + first, MIN(BATCH_EVENTS, end - first)};
}

static void fly(struct flight *flight, const event_list *events, size_t first, size_t end)
{
    struct error error;

    for (; first < end; first += BATCH_EVENTS) {
        struct event_batch batch = batch_at(events, first, end);

        assert_int_equal(flight_append(flight, &batch, &error), 0);
        assert_int_equal(flight_advance(flight, batch.events[batch.count - 1].time_ns, &error), 0);
    }
}

static struct flight *small_flight(struct files *files, uint64_t after_ns, uint64_t cooldown_ns)
{
    return flight_new(&sample_info, &(struct flight_options){series_of(files), RING_BYTES, after_ns,
                                                             cooldown_ns});
}

static void land(struct flight *flight)
{
    struct error error;

    assert_int_equal(flight_finish(flight, &error), 0);
    flight_free(flight);
}

/* Advances, at a fixed time, until the thread has written so many snapshots. */
static void await_files(struct flight *flight, const struct files *files, size_t count,
                        uint64_t now_ns)
{
    struct error error;

    while (files->finished < count) {
        assert_int_equal(flight_advance(flight, now_ns, &error), 0);
        assert_true(files->fds.count >= count);
        usleep(1000);
    }
}

TEST(nothing_is_written_without_a_trigger)
{
    struct files files = {0};
    struct flight *flight = small_flight(&files, 0, 0);
    event_list events = named_reads(30000);

    fly(flight, &events, 0, events.count);
    land(flight);
    assert_int_equal(files.fds.count, 0);
    vec_free(&events);
}

TEST(a_snapshot_holds_the_time_around_its_trigger_and_the_names_of_that_time)
{
    enum {
        RENAME = 290000,
        TRIGGER = 300000,
        AFTER = 150000, /* more than the ring holds */
    };
    struct files files = {0};
    event_list events = named_reads(70000);
    uint64_t trigger_ns = events.items[TRIGGER].time_ns;
    struct flight *flight =
        small_flight(&files, events.items[TRIGGER + AFTER].time_ns - trigger_ns, 0);

    events.items[RENAME] = task_named(READER, "second", events.items[RENAME].time_ns);
    fly(flight, &events, 0, TRIGGER);
    flight_trigger(flight, trigger_ns, "of a test", false);
    fly(flight, &events, TRIGGER, events.count);
    land(flight);
    assert_int_equal(files.finished, 1);

    struct extent extent = extent_of(files.fds.items[0], &events);

    /* An event takes two or three bytes. */
    assert_in_range(TRIGGER - extent.first, RING_BYTES / 4, RING_BYTES / 2);
    assert_in_range(extent.end, TRIGGER + AFTER, TRIGGER + AFTER + BATCH_EVENTS);
    assert_string_equal(extent.comm, "first");
    files_free(&files);
    vec_free(&events);
}

TEST(a_cooldown_puts_triggers_off_but_not_urgent_ones)
{
    struct files files = {0};
    struct flight *flight = small_flight(&files, 0, 10 * NS_PER_S);
    struct error error;

    flight_trigger(flight, NS_PER_S, "one", false);
    await_files(flight, &files, 1, NS_PER_S);
    flight_trigger(flight, 2 * NS_PER_S, "two", false);
    flight_trigger(flight, 3 * NS_PER_S, "three", false);
    assert_int_equal(flight_advance(flight, 11 * NS_PER_S - 1, &error), 0);
    assert_int_equal(files.fds.count, 1);

    await_files(flight, &files, 2, 11 * NS_PER_S);
    assert_string_equal(flight_reason(flight), "two");
    flight_trigger(flight, 12 * NS_PER_S, "urgent", true);
    await_files(flight, &files, 3, 12 * NS_PER_S);

    flight_trigger(flight, 13 * NS_PER_S, "at the end", false);
    land(flight);
    assert_int_equal(files.finished, 4);
    files_free(&files);
}

TEST(a_snapshot_on_a_full_disk_fails)
{
    struct files files = {.device = "/dev/full"};
    struct flight *flight = small_flight(&files, 0, 0);
    struct error error;

    flight_trigger(flight, 0, "of a test", false);
    assert_int_equal(flight_finish(flight, &error), -ENOSPC);
    flight_free(flight);
    files_free(&files);
}

/* Returns whether the rotation had become full. */
static bool rotate(const event_list *events, struct files *files, bool one_file)
{
    struct rotation_options options = {series_of(files), SERIES_MIN_BYTES, one_file};
    struct rotation *rotation;
    struct error error;

    assert_int_equal(rotation_open(&sample_info, &options, &rotation, &error), 0);
    for (size_t first = 0; first < events->count; first += BATCH_EVENTS) {
        struct event_batch batch = batch_at(events, first, events->count);

        assert_int_equal(rotation_append(rotation, &batch, &error), 0);
    }

    bool is_full = rotation_is_full(rotation);

    assert_int_equal(rotation_finish(rotation, &error), 0);
    rotation_free(rotation);
    vec_for_each (fd, &files->fds)
        assert_in_range(lseek(*fd, 0, SEEK_END), 1, SERIES_MIN_BYTES);
    return is_full;
}

TEST(rotated_files_are_bounded_named_and_together_hold_everything)
{
    struct files files = {0};
    event_list events = named_reads(150000);
    size_t next = 1;

    assert_false(rotate(&events, &files, false));
    assert_true(files.finished >= 3);
    vec_for_each (fd, &files.fds) {
        struct extent extent = extent_of(*fd, &events);

        assert_int_equal(extent.first, next);
        assert_string_equal(extent.comm, "first");
        next = extent.end;
    }
    assert_int_equal(next, events.count);
    files_free(&files);
    vec_free(&events);
}

TEST(a_single_file_stops_near_its_limit)
{
    struct files files = {0};
    event_list events = named_reads(100000);

    assert_true(rotate(&events, &files, true));
    assert_int_equal(files.fds.count, 1);
    assert_true(lseek(files.fds.items[0], 0, SEEK_END) > SERIES_MIN_BYTES * 3 / 4);
    assert_int_equal(extent_of(files.fds.items[0], &events).first, 1);
    files_free(&files);
    vec_free(&events);
}

static void give(struct name_table *table, struct event event)
{
    struct name_list found = {0};

    name_table_scan(table, &(struct event_batch){&event, 1}, &found);
    name_table_adopt(table, &found);
}

static struct event setting_of(enum setting_scope scope, const char *name, const char *value)
{
    return (struct event){.kind = EVENT_SETTING,
                          .setting = {1, scope, blob_of(name), blob_of(value)}};
}

TEST(a_later_file_begins_with_each_settings_last_value)
{
    const struct event kept[] = {setting_of(SETTING_DEVICE, "fua", "1"),
                                 setting_of(SETTING_CGROUP, "scheduler", "other"),
                                 setting_of(SETTING_DEVICE, "scheduler", "none")};
    struct name_table *table = name_table_new(MIB);
    name_events names = {0};

    give(table, setting_of(SETTING_DEVICE, "scheduler", "bfq"));
    for (size_t i = 0; i < ARRAY_SIZE(kept); i++)
        give(table, kept[i]);
    name_table_list(table, &names);
    assert_int_equal(names.count, ARRAY_SIZE(kept));
    for (size_t i = 0; i < ARRAY_SIZE(kept); i++)
        assert_true(events_equal(names.items[i], &kept[i]));
    vec_free(&names);
    name_table_free(table);
}

TEST(a_title_follows_its_process_and_goes_with_its_program)
{
    struct name_table *table = name_table_new(MIB);
    name_events names = {0};

    give(table, task_named(7, "postgres", 0));
    give(table, (struct event){.kind = EVENT_TITLE, .text = {7, blob_of("postgres: walwriter")}});
    give(table, task_named(7, "postgres", 0));
    name_table_list(table, &names);
    assert_int_equal(names.count, 2);
    assert_int_equal(names.items[1]->kind, EVENT_TITLE);
    vec_free(&names);
    give(table, task_named(7, "sh", 0));
    name_table_list(table, &names);
    assert_int_equal(names.count, 1);
    vec_free(&names);
    name_table_free(table);
}

TEST(a_name_replaces_its_forerunner_and_selection_sticks)
{
    struct name_table *table = name_table_new(MIB);
    struct event selected = task_named(7, "old", 0), renamed = task_named(7, "new", 0);
    struct event lower = {.kind = EVENT_DEVICE_LOWER, .device.device = 1, .device.other = 2};
    name_events names = {0};

    selected.task.flags = TASK_SELECTED;
    give(table, selected);
    give(table, lower);
    lower.device.other = 3;
    give(table, lower);
    give(table, renamed);
    name_table_list(table, &names);
    assert_int_equal(names.count, 3);
    assert_int_equal(names.items[0]->device.other, 2);
    assert_int_equal(names.items[1]->device.other, 3);
    renamed.task.flags = TASK_SELECTED;
    assert_true(events_equal(names.items[2], &renamed));
    vec_free(&names);
    name_table_free(table);
}

TEST(a_storm_of_files_spares_other_names_and_those_in_use)
{
    enum {
        LIMIT_BYTES = 64 << 10,
        STORM = 100000
    };
    struct name_table *table = name_table_new(LIMIT_BYTES);
    struct event task = task_named(7, "idle", 0), busy = file_named(1, "/busy");
    name_events names = {0};

    give(table, task);
    give(table, busy);
    for (uint64_t file = 2; file < 2 + STORM; file++) {
        give(table, file_named(file, "/tmp/brief"));
        give(table, (struct event){.kind = EVENT_CALL_ENTER, .call.file = 1});
    }
    name_table_list(table, &names);
    assert_in_range(names.count, 100, LIMIT_BYTES / sizeof(struct event));
    assert_int_equal(names.count + name_table_forgotten(table), 2 + STORM);
    assert_true(events_equal(names.items[0], &task));
    assert_true(events_equal(names.items[1], &busy));
    vec_free(&names);
    name_table_free(table);
}

static bool exists(const char *stem, int number)
{
    char *path = xasprintf("%s.%d", stem, number);
    bool found = access(path, F_OK) == 0;

    free(path);
    return found;
}

TEST(the_oldest_file_outlives_a_successor_that_fails_or_is_unfinished)
{
    for (int bounds_size = 0; bounds_size <= 1; bounds_size++) {
        char folder[] = "/tmp/iotrail-test-XXXXXX";
        char *stem = xasprintf("%s/trace", mkdtemp(folder));
        char *obstacle = xasprintf("%s.2", stem);
        struct numbered_files files;
        struct error error;

        assert_int_equal(numbered_files_init(&files, stem, 1, &error), 0);
        files.bounds_size = bounds_size;
        assert_true(numbered_files_create(&files, &error) >= 0);
        assert_int_equal(numbered_files_finish(&files, &error), 0);
        assert_int_equal(mkdir(obstacle, S_IRWXU), 0);
        assert_true(numbered_files_create(&files, &error) < 0);
        assert_true(exists(stem, 1));

        assert_true(numbered_files_create(&files, &error) >= 0);
        assert_int_equal(exists(stem, 1), !bounds_size);
        assert_int_equal(numbered_files_finish(&files, &error), 0);
        assert_false(exists(stem, 1));
        assert_true(exists(stem, 3));
        assert_int_equal(unlink(files.path) | rmdir(obstacle) | rmdir(folder), 0);
        numbered_files_free(&files);
        free(obstacle);
        free(stem);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nothing_is_written_without_a_trigger),
        cmocka_unit_test(a_snapshot_holds_the_time_around_its_trigger_and_the_names_of_that_time),
        cmocka_unit_test(a_cooldown_puts_triggers_off_but_not_urgent_ones),
        cmocka_unit_test(a_snapshot_on_a_full_disk_fails),
        cmocka_unit_test(rotated_files_are_bounded_named_and_together_hold_everything),
        cmocka_unit_test(a_single_file_stops_near_its_limit),
        cmocka_unit_test(a_later_file_begins_with_each_settings_last_value),
        cmocka_unit_test(a_title_follows_its_process_and_goes_with_its_program),
        cmocka_unit_test(a_name_replaces_its_forerunner_and_selection_sticks),
        cmocka_unit_test(a_storm_of_files_spares_other_names_and_those_in_use),
        cmocka_unit_test(the_oldest_file_outlives_a_successor_that_fails_or_is_unfinished),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
