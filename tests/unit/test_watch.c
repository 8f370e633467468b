/* From the facts that the probes of `watch` would send, to stalls, samples and pace. */
#include <malloc.h>

#include "base/units.h"
#include "event/vocabulary.h"
#include "unit.h"
#include "watch/glance.h"
#include "watch/pace.h"

#define MS(count) ((uint64_t)(count)*NS_PER_MS)
#define MIN_NS MS(50)

enum {
    DISK = DEVICE_NUMBER(8, 0),
    APP = 100,
    RIVAL = 200,
    DATABASE = 1,
};

struct seen_stall {
    const char *reason;
    char culprit[COMM_SIZE];
    uint64_t total_ns;
    uint64_t count;
    bool is_pending;
};

struct scene {
    struct watcher *watcher;
    struct stall_counts counts;
    struct meter meter;
    uint64_t now_ns;
    uint16_t tokens;
    VEC(struct seen_stall) stalls;
};

static void on_stall(void *context, const struct stall *stall)
{
    struct scene *scene = context;
    const struct cause *main = stall->explanation->main;
    const char *culprit = culprit_name(&main->culprit);
    struct seen_stall seen = {main->reason->id, "", stall->total_ns, stall->count,
                              stall->is_pending};

    strncpy(seen.culprit, culprit ? culprit : "", sizeof(seen.culprit) - 1);
    vec_push(&scene->stalls, seen);
}

static void on_fact(void *context, const struct fact *fact)
{
    meter_add(&((struct scene *)context)->meter, fact);
}

static void send(struct scene *scene, struct event event)
{
    event.time_ns = scene->now_ns;
    watcher_feed(scene->watcher, &(struct event_batch){&event, 1});
}

static void send_fact(struct scene *scene, uint32_t thread, enum fact_type type, const void *fact,
                      uint32_t size)
{
    send(scene, (struct event){0, thread, EVENT_FACT, .text = {type, {fact, size}}});
}

static void send_name(struct scene *scene, uint32_t thread, const char *comm)
{
    struct event event = {0, thread, EVENT_TASK, .task = {thread, .pid = thread, .tid = thread}};

    strncpy(event.task.comm, comm, COMM_SIZE - 1);
    send(scene, event);
}

static struct scene *scene_begin(void)
{
    struct scene *scene = xcalloc(1, sizeof(*scene));
    struct trace_info info = {.layers = LAYERS_ALL, .actions = ACTIONS_DEFAULT};

    scene->counts.max_series = 4;
    scene->watcher = watcher_new(
        &info, &(struct watcher_options){on_stall, scene, &scene->counts, MIN_NS, on_fact});
    send(scene, (struct event){.kind = EVENT_DEVICE,
                               .device = {DISK, .sectors = 1 << 30, .name = {"sda", 3}}});
    send(scene,
         (struct event){.kind = EVENT_FILE, .file = {DATABASE, 12, DISK, .path = {"/db", 3}}});
    send_name(scene, APP, "app");
    send_name(scene, RIVAL, "rival");
    scene->now_ns = MS(1000);
    return scene;
}

static void scene_free(struct scene *scene)
{
    watcher_free(scene->watcher);
    stall_counts_free(&scene->counts);
    meter_free(&scene->meter);
    vec_free(&scene->stalls);
    free(scene);
}

static void end_round(struct scene *scene)
{
    send_fact(scene, 0, FACT_ROUND, &scene->now_ns, sizeof(scene->now_ns));
}

static void pass_a_second(struct scene *scene)
{
    scene->now_ns += MS(1000);
    end_round(scene);
}

static struct bio_fact read_of(struct scene *scene, uint64_t queue_ns, uint64_t issue_ns)
{
    uint16_t token = scene->tokens++ % 1000 + 1;

    return (struct bio_fact){
        .queue_ns = queue_ns,
        .admitted_ns = queue_ns,
        .issue_ns = issue_ns,
        .block = {token, 800ULL * token, 4096, DISK, .op = OP_READ},
        .queued_on = DISK,
        .flags = BIO_IN_REQUEST,
    };
}

static void send_bio(struct scene *scene, uint32_t thread, struct bio_fact bio)
{
    bio.sent_ns = scene->now_ns;
    send_fact(scene, thread, FACT_BIO, &bio, sizeof(bio));
}

/* The thread has slept since it queued the bio, which ends now unless it is pending. */
static void send_read(struct scene *scene, uint32_t thread, struct bio_fact bio)
{
    uint64_t call_ns = bio.queue_ns + 1000;
    uint32_t how = bio.flags & BIO_PENDING ? WAIT_UNFINISHED : WAIT_BY_INTERRUPT;

    send_bio(scene, thread, bio);
    scene->now_ns += 1000;

    uint64_t slept_ns = scene->now_ns - call_ns;
    struct sleep_fact sleep = {scene->now_ns,
                               call_ns,
                               slept_ns,
                               {DATABASE, .bytes = 4096, .call = CALL_PREAD},
                               {.asleep_ns = slept_ns, .flags = WAIT_IO | how},
                               true};

    send_fact(scene, thread, FACT_SLEEP, &sleep, sizeof(sleep));
}

static void read_for(struct scene *scene, uint32_t thread, uint64_t ns)
{
    struct bio_fact bio = read_of(scene, scene->now_ns, scene->now_ns + 100);

    scene->now_ns += ns;
    send_read(scene, thread, bio);
}

/* The totals of reads that took 250 us each, one after the other. */
static void send_load(struct scene *scene, uint32_t thread, uint32_t reads)
{
    uint64_t ns = reads * 250 * NS_PER_US;

    scene->now_ns += ns;
    send(scene, (struct event){0, thread, EVENT_BLOCK_LOAD,
                               .load = {4096ULL * reads, ns, ns, 0, DISK, reads, OP_READ}});
}

static void assert_stall(const struct scene *scene, const char *reason, const char *culprit)
{
    assert_int_equal(scene->stalls.count, 1);
    assert_string_equal(scene->stalls.items[0].reason, reason);
    assert_string_equal(scene->stalls.items[0].culprit, culprit);
}

TEST(only_a_long_wait_is_a_stall)
{
    struct scene *scene = scene_begin();

    read_for(scene, APP, MIN_NS - MS(1));
    read_for(scene, APP, MS(300));
    pass_a_second(scene);
    pass_a_second(scene);
    assert_stall(scene, "device.io", "sda");
    assert_int_equal(scene->stalls.items[0].total_ns, MS(300));
    scene_free(scene);
}

TEST(totals_alone_name_who_filled_the_queue)
{
    struct scene *scene = scene_begin();
    uint64_t queue_ns = scene->now_ns;

    for (int i = 0; i < 25; i++)
        send_load(scene, RIVAL, 32);
    scene->now_ns += 250 * NS_PER_US;
    send_read(scene, APP, read_of(scene, queue_ns, queue_ns + MS(200)));
    pass_a_second(scene);
    assert_stall(scene, "queue.scheduler", "rival");
    scene_free(scene);
}

TEST(alike_stalls_make_one_line_and_are_all_counted)
{
    struct scene *scene = scene_begin();

    for (int i = 0; i < 5; i++)
        read_for(scene, APP, MS(i == 2 ? 120 : 100));
    pass_a_second(scene);
    assert_stall(scene, "device.io", "sda");
    assert_int_equal(scene->stalls.items[0].count, 5);
    assert_int_equal(scene->stalls.items[0].total_ns, MS(120));
    assert_int_equal(scene->counts.series.items[0]->count, 5);
    assert_int_equal(scene->counts.series.items[0]->total_ns, MS(520));
    scene_free(scene);
}

TEST(a_hang_is_reported_ever_more_seldom_and_counted_once)
{
    struct scene *scene = scene_begin();
    struct bio_fact bio = read_of(scene, scene->now_ns, scene->now_ns + 100);
    struct bio_fact pending = bio;
    struct watch_status status;

    pending.flags |= BIO_PENDING;
    for (int second = 0; second < 300; second++) {
        scene->now_ns += MS(1000);
        send_read(scene, APP, pending);
        end_round(scene);
    }
    watcher_describe(scene->watcher, &status);
    assert_int_equal(status.pending, 1);
    assert_in_range(scene->stalls.count, 9, 12);
    send_read(scene, APP, bio);
    pass_a_second(scene);
    watcher_describe(scene->watcher, &status);
    assert_int_equal(status.pending, 0);

    const struct seen_stall *last = &scene->stalls.items[scene->stalls.count - 1];

    vec_for_each (stall, &scene->stalls) {
        assert_string_equal(stall->culprit, "sda");
        assert_int_equal(stall->is_pending, stall != last);
    }
    assert_int_equal(scene->counts.series.count, 1);
    assert_int_equal(scene->counts.series.items[0]->count, 1);
    assert_int_equal(scene->counts.series.items[0]->total_ns, last->total_ns);
    scene_free(scene);
}

TEST(a_direct_read_that_nobody_slept_for_is_a_stall_too)
{
    struct scene *scene = scene_begin();
    struct bio_fact bio = read_of(scene, scene->now_ns, scene->now_ns + 100);

    scene->now_ns += MS(200);
    send_bio(scene, APP, bio);
    pass_a_second(scene);
    assert_int_equal(scene->stalls.count, 0);

    bio = read_of(scene, scene->now_ns, scene->now_ns + 100);
    bio.block.flags = BLOCK_DIRECT;
    bio.block.file = DATABASE;
    scene->now_ns += MS(200);
    send_bio(scene, APP, bio);
    pass_a_second(scene);
    assert_stall(scene, "device.io", "sda");
    scene_free(scene);
}

TEST(labels_are_bounded_and_sums_stay_right)
{
    struct scene *scene = scene_begin();
    uint64_t count = 0;

    for (uint32_t rival = 1000; rival < 1020; rival++) {
        uint64_t queue_ns = scene->now_ns;
        char *comm = xasprintf("rival%u", rival);

        send_name(scene, rival, comm);
        for (int i = 0; i < 25; i++)
            send_load(scene, rival, 32);
        scene->now_ns += 250 * NS_PER_US;
        send_read(scene, APP, read_of(scene, queue_ns, queue_ns + MS(200)));
        pass_a_second(scene);
        assert_string_equal(scene->stalls.items[scene->stalls.count - 1].culprit, comm);
        free(comm);
    }
    vec_for_each (series, &scene->counts.series)
        count += (*series)->count;
    assert_int_equal(count, 20);
    assert_int_equal(scene->counts.series.count, scene->counts.max_series + 1);
    scene_free(scene);
}

#if defined(INSTRUMENTED) || defined(__SANITIZE_ADDRESS__)
size_t allocated_bytes(void) __asm__("__sanitizer_get_current_allocated_bytes");
#else
static size_t allocated_bytes(void)
{
    return mallinfo2().uordblks + mallinfo2().hblkhd;
}
#endif

TEST(a_million_names_take_no_more_memory_than_a_tenth_of_them)
{
    struct scene *scene = scene_begin();
    size_t early_bytes = 0;

    for (uint32_t id = 1000; id < 1001000; id++) {
        send_name(scene, id, "short-lived");
        send(scene, (struct event){.kind = EVENT_FILE, .file = {id, id, DISK, .path = {"/t", 2}}});
        send(scene, (struct event){.kind = EVENT_CGROUP, .text = {id, {"/job", 4}}});
        send_load(scene, id, 1);
        meter_free(&scene->meter);
        if (id % 4000 == 0)
            end_round(scene);
        if (id < 101000 && id % 500 == 0)
            early_bytes = MAX(early_bytes, allocated_bytes());
    }
    assert_in_range(allocated_bytes(), 1, early_bytes + early_bytes / 4);
    assert_true(watcher_take_forgetting(scene->watcher));
    scene_free(scene);
}

TEST(a_flood_of_facts_keeps_to_the_pool_and_its_totals_stay_exact)
{
    for (uint64_t first_seed = 1; first_seed <= 20; first_seed++) {
        struct scene clock = {.now_ns = MS(1000)};
        struct fact_pool pool = {.limit_bytes = 128 * KIB};
        uint64_t seed = first_seed;
        uint64_t bytes[2] = {0};
        struct event load;

        for (int i = 0; i < 10000; i++) {
            uint64_t queue_ns = clock.now_ns - MS(1) - random_below(&seed, MS(8));
            struct bio_fact bio = read_of(&clock, queue_ns, queue_ns + 100);
            bool is_rivals = random_below(&seed, 4);

            bio.block.bytes = 512 << random_below(&seed, 8);
            bio.sent_ns = clock.now_ns += random_below(&seed, MS(1));
            bytes[is_rivals] += bio.block.bytes;
            fact_pool_add(&pool, &(struct event){bio.sent_ns, is_rivals ? RIVAL : APP, EVENT_FACT,
                                                 .text = {FACT_BIO, {(char *)&bio, sizeof(bio)}}});
            assert_in_range(pool.bytes, 1, pool.limit_bytes + sizeof(struct fact));
        }
        vec_for_each (fact, &pool.ended) {
            assert_true(fact_as_load(fact, &load));
            bytes[load.thread == RIVAL] -= load.load.bytes;
        }
        assert_int_equal(bytes[0] | bytes[1] | pool.incomplete_until_ns, 0);
        fact_pool_free(&pool);
    }
}

/* As after lost events: any times, tokens and parents, in any combination. */
TEST(facts_that_do_not_fit_together_give_stalls_of_a_sound_length)
{
    for (uint64_t first_seed = 1; first_seed <= 200; first_seed++) {
        struct scene *scene = scene_begin();
        uint64_t seed = first_seed;

        for (int i = 0; i < 60; i++) {
            uint64_t queue_ns = scene->now_ns - 2000 - random_below(&seed, MS(400));
            uint64_t age_ns = scene->now_ns - queue_ns;
            struct bio_fact bio = read_of(scene, queue_ns, queue_ns + random_below(&seed, age_ns));

            bio.block.bio = 1 + random_below(&seed, 8);
            bio.block.op = (uint8_t[]){OP_READ, OP_WRITE, OP_FLUSH}[random_below(&seed, 3)];
            bio.block.flags = random_next(&seed) & (BLOCK_DIRECT | BLOCK_PREFLUSH | BLOCK_FUA);
            bio.parent = random_below(&seed, 3) ? 0 : 1 + random_below(&seed, 8);
            bio.request = random_below(&seed, 3) ? 0 : 1 + random_below(&seed, 8);
            bio.flags = random_below(&seed, 2 * BIO_IN_REQUEST);
            bio.issue_ns *= random_below(&seed, 4) != 0;
            (random_below(&seed, 2) ? send_read : send_bio)(scene, APP + random_below(&seed, 3),
                                                            bio);
            scene->now_ns += random_below(&seed, MS(200));
            if (i % 10 == 9)
                end_round(scene);
        }
        assert_int_not_equal(scene->stalls.count, 0);
        vec_for_each (stall, &scene->stalls)
            assert_in_range(stall->total_ns, MIN_NS, MS(401));
        scene_free(scene);
    }
}

TEST(a_sample_knows_the_tail_and_only_a_bound_on_the_rest)
{
    struct scene *scene = scene_begin();
    struct sample sample = {scene->now_ns, .quick_ns = MS(1), .stall_ns = MIN_NS};

    send_load(scene, APP, 98);
    read_for(scene, APP, MS(20));
    read_for(scene, APP, MS(80));
    sample.to_ns = scene->now_ns;

    struct retelling retelling =
        glance_take(scene->watcher, &scene->meter, &(struct sampler_options){5, MS(1000)}, &sample);
    const struct sample_row *row = sample.devices.items;

    assert_string_equal(sample_row_name(row), "sda");
    assert_int_equal(row->reads, 100);
    assert_in_range(row->p50_ns, 0, sample.quick_ns - 1);
    assert_in_range(row->p99_ns, MS(19), MS(21));
    assert_int_equal(row->max_ns, MS(80));
    assert_int_equal(sample.processes.items[0].read_bytes, 100 * 4096);
    assert_int_equal(sample.slowest.count, 1);
    assert_string_equal(sample.slowest.items[0]->explanation.main->reason->id, "device.io");
    sample_free(&sample);
    retelling_free(&retelling);
    scene_free(scene);
}

TEST(pace_backs_off_under_load_and_comes_back)
{
    struct pace pace = {MIN_NS, 0.05};
    uint64_t now_ns = 0;
    uint64_t cpu_ns = 0;

    pace_start(&pace, 0, 0);

    struct fact_limits at_rest = pace.limits;

    for (int tenth = 0; tenth < 250; tenth++)
        pace_update(&pace, now_ns += MS(100), 5000, cpu_ns += MS(20));
    assert_int_equal(pace.min_ns, 4 * MIN_NS);
    assert_int_equal(pace.limits.bio_ns, pace.min_ns / 2);
    for (int tenth = 0; tenth < 600; tenth++)
        pace_update(&pace, now_ns += MS(100), 1, cpu_ns);
    assert_int_equal(pace.min_ns, MIN_NS);
    assert_memory_equal(&pace.limits, &at_rest, sizeof(at_rest));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_long_wait_is_a_stall),
        cmocka_unit_test(totals_alone_name_who_filled_the_queue),
        cmocka_unit_test(alike_stalls_make_one_line_and_are_all_counted),
        cmocka_unit_test(a_hang_is_reported_ever_more_seldom_and_counted_once),
        cmocka_unit_test(a_direct_read_that_nobody_slept_for_is_a_stall_too),
        cmocka_unit_test(labels_are_bounded_and_sums_stay_right),
        cmocka_unit_test(a_million_names_take_no_more_memory_than_a_tenth_of_them),
        cmocka_unit_test(a_flood_of_facts_keeps_to_the_pool_and_its_totals_stay_exact),
        cmocka_unit_test(facts_that_do_not_fit_together_give_stalls_of_a_sound_length),
        cmocka_unit_test(a_sample_knows_the_tail_and_only_a_bound_on_the_rest),
        cmocka_unit_test(pace_backs_off_under_load_and_comes_back),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
