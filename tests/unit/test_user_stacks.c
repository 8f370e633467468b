/* The resolver reads this very process, from samples made as the probes make them. */
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include "capture/stacks/code_map.h"
#include "capture/stacks/resolver.h"
#include "story.h"
#include "unit.h"

#define FRAME __attribute__((noinline, no_sanitize("address"))) static
#define NAMED(function, symbol, callee)          \
    FRAME void function(void) __asm__(symbol);   \
    FRAME void function(void)                    \
    {                                            \
        callee();                                \
        __asm__ volatile(""); /* no tail call */ \
    }

extern void *__libc_stack_end; // NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

static union {
    struct stack_sample sample;
    char room[sizeof(struct stack_sample) + MAX_STACK_BYTES];
} taken;

FRAME void take_sample(void)
{
    struct stack_sample *sample = &taken.sample;
    ucontext_t context;

    getcontext(&context);
    *sample = (struct stack_sample){
        .id = 1,
        .layout = {(uintptr_t)take_sample, (uintptr_t)__libc_stack_end},
        .pid = (uint32_t)getpid(),
    };
#ifdef __x86_64__
    sample->registers[4] = (uint64_t)context.uc_mcontext.gregs[REG_RBP];
    sample->registers[USER_SP] = (uint64_t)context.uc_mcontext.gregs[REG_RSP];
    sample->registers[USER_PC] = (uint64_t)context.uc_mcontext.gregs[REG_RIP];
#else
    memcpy(sample->registers, context.uc_mcontext.regs, sizeof(sample->registers));
    sample->registers[USER_PC] = sample->registers[30];
#endif
    sample->address = sample->registers[USER_SP];
    sample->size = (uint32_t)MIN(sample->layout.stack_top - sample->address, MAX_STACK_BYTES);
    for (uint32_t i = 0; i < sample->size; i++) // NOLINTNEXTLINE(performance-no-int-to-ptr)
        sample->stack[i] = ((volatile char *)sample->address)[i];
}

NAMED(in_cpp, "_ZN7rocksdb3log6Writer9AddRecordERKNS_5SliceE", take_sample)
NAMED(in_template, "_ZN4shop5StoreIiE4saveEv.isra.0", in_cpp)
NAMED(in_old_rust, "_ZN3std2fs4File8sync_all17h0123456789abcdefE", in_template)
NAMED(in_new_rust, "_RNvNtCs1234_4sled3log5flush", in_old_rust)
NAMED(in_go, "main.coldStart", in_new_rust)
NAMED(in_clone, "commit.constprop.0", in_go)

static void assert_frames_start(struct resolver *resolver, const char *expected)
{
    char *frames = resolver_name_frames(resolver, &taken.sample);

    assert_non_null(frames);
    frames[strnlen(frames, strlen(expected))] = '\0';
    assert_string_equal(frames, expected);
    free(frames);
}

TEST(functions_have_the_names_of_their_source)
{
    struct resolver *resolver = resolver_new();

    in_clone();
    assert_frames_start(resolver,
                        "take_sample;rocksdb::log::Writer::AddRecord;shop::Store<int>::save;"
                        "std::fs::File::sync_all;sled::log::flush;main.coldStart;commit;");
    resolver_free(resolver);
}

TEST(a_stack_that_was_cut_says_so_and_does_not_stand_for_a_whole_one)
{
    struct resolver *resolver = resolver_new();

    in_cpp();

    uint32_t size = taken.sample.size;

    taken.sample.size = 0;
    assert_frames_start(resolver, "take_sample;...");
    taken.sample.size = size;
    assert_frames_start(resolver, "take_sample;rocksdb::log::Writer::AddRecord;");
    resolver_free(resolver);
}

TEST(another_program_with_the_same_pid_lends_no_names)
{
    struct resolver *resolver = resolver_new();

    in_cpp();
    assert_frames_start(resolver, "take_sample;");
    taken.sample.layout.stack_top = 1;
    assert_null(resolver_name_frames(resolver, &taken.sample));
    resolver_free(resolver);
}

TEST(noise_on_a_stack_spoils_no_later_one)
{
    struct resolver *resolver = resolver_new();
    uint64_t seed = 1;

    for (unsigned round = 0; round < 600; round++) {
        in_clone();
        for (unsigned i = 0; i < 200; i++)
            taken.sample.stack[random_below(&seed, taken.sample.size)] = (char)random_next(&seed);
        taken.sample.registers[USER_SP] += 8 * random_below(&seed, 300);
        free(resolver_name_frames(resolver, &taken.sample));
    }
    in_cpp();
    assert_frames_start(resolver, "take_sample;rocksdb::log::Writer::AddRecord;");
    resolver_free(resolver);
}

/* V8 maps a piece of its program again, with generated code between the two. */
TEST(a_far_piece_of_a_file_does_not_stretch_it)
{
    uintptr_t far = ((uintptr_t)take_sample & -MIB) + 4 * GIB;
    int fd = open("/proc/self/exe", O_RDONLY);
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    void *piece = mmap((void *)far, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 64 * KIB);
    struct code_map map;

    take_sample();
    assert_int_equal((uintptr_t)piece, far);
    assert_true(code_map_read(&map, taken.sample.pid, &taken.sample.layout));
    assert_in_range((uintptr_t)take_sample, map.files.items[0].code_start,
                    map.files.items[0].code_end);
    vec_for_each (file, &map.files)
        assert_not_in_range(far, file->start, file->end);
    code_map_free(&map);
    munmap(piece, 1);
    close(fd);
}

static void tell_stack(struct story *story, uint32_t thread, enum stack_cause cause,
                       const char *frames)
{
    TELL(story, thread, USER_STACK,
         .user_stack = {blob_of(frames), .waiter = cause == STACK_OF_UNLOCK ? APP : 0, cause});
}

TEST(a_stack_belongs_to_the_call_that_it_was_taken_in)
{
    struct story *story = story_begin();

    tell_entered(story, APP, CALL_FSYNC, DATABASE);
    tell_stack(story, APP, STACK_OF_CALL, "fsync;commit;main");
    tell_stack(story, APP, STACK_OF_IO, "other");
    tell_stack(story, RIVAL, STACK_OF_UNLOCK, "write;dump");
    tell_returned(story, APP);
    tell_entered(story, APP, CALL_FSYNC, DATABASE);
    tell_returned(story, APP);
    /* This one is noticed only at its exit. */
    tell_stack(story, APP, STACK_OF_CALL, "fsync;commit;main");
    TELL(story, APP, CALL_ENTER, .call = {.call = CALL_OPEN, .late_ns = 3 * NS_PER_US / 2});
    tell_returned(story, APP);

    const struct call *slow = story->calls.items[0].call;

    assert_int_equal(slow->user_stack->depth, 3);
    assert_string_equal(slow->user_stack->frames[1], "commit");
    assert_int_equal(slow->holder->tid, RIVAL);
    assert_string_equal(slow->holder_stack->frames[1], "dump");
    assert_string_equal(slow->thread->process->io_stack->frames[0], "other");
    assert_null(story->calls.items[1].call->user_stack);
    assert_ptr_equal(story->calls.items[2].call->user_stack, slow->user_stack);
    story_free(story);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(functions_have_the_names_of_their_source),
        cmocka_unit_test(a_stack_that_was_cut_says_so_and_does_not_stand_for_a_whole_one),
        cmocka_unit_test(another_program_with_the_same_pid_lends_no_names),
        cmocka_unit_test(noise_on_a_stack_spoils_no_later_one),
        cmocka_unit_test(a_far_piece_of_a_file_does_not_stretch_it),
        cmocka_unit_test(a_stack_belongs_to_the_call_that_it_was_taken_in),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
