#include "model/settings.h"
#include "story.h"
#include "unit.h"

static void tell_cgroup(struct story *story, uint32_t id, const char *path, const char *name,
                        const char *value)
{
    TELL(story, 0, CGROUP, .text = {id, blob_of(path)});
    tell_set(story, SETTING_CGROUP, id, name, value);
}

TEST(a_setting_is_the_latest_value_of_its_own_owner)
{
    struct story *story = story_begin();
    const struct model *model = story->model;
    const struct device *disk = model_find_device(model, DISK);

    tell_set(story, SETTING_DEVICE, DISK, "scheduler", "bfq");
    tell_set(story, SETTING_FILESYSTEM, DISK, "type", "xfs");
    tell_set(story, SETTING_FILESYSTEM, DISK, "type", "xfs");
    assert_string_equal(device_setting(model, disk, "scheduler"), "bfq");
    tell_set(story, SETTING_DEVICE, DISK, "scheduler", "kyber");
    tell_set(story, SETTING_DEVICE, DISK, "scheduler", "none");
    assert_string_equal(device_setting(model, disk, "scheduler"), "none");
    assert_null(device_setting(model, disk, "type"));
    assert_null(device_setting(model, model_find_device(model, OTHER_DISK), "scheduler"));
    assert_null(machine_setting(model, "scheduler"));
    assert_string_equal(filesystem_setting(model, DISK, "type"), "xfs");

    assert_string_equal(setting_at(model, 0)->first_value, "bfq");
    assert_string_equal(setting_owner(model, setting_at(model, 0)), disk->name);
    assert_null(setting_at(model, 1)->first_value);
    assert_null(setting_at(model, 2));
    story_free(story);
}

TEST(the_nearest_limit_passes_over_what_limits_nothing)
{
    struct story *story = story_begin();
    const struct model *model = story->model;
    const struct device *disk = model_find_device(model, DISK);

    tell_cgroup(story, 4, "/a/b/c", "io.max", "");
    tell_cgroup(story, 3, "/a/b", "io.max", "8:16 rbps=max wbps=5");
    tell_cgroup(story, 2, "/a", "io.max", "8:16 rbps=max wbps=6\n8:0 rbps=7 wbps=max");
    tell_cgroup(story, 4, "/a/b/c", "cpu.max", "max 100000");
    tell_cgroup(story, 3, "/a/b", "memory.max", "max");
    tell_cgroup(story, 1, "", "io.cost.qos", "8:0 enable=1 ctrl=auto");

    struct cgroup_limit limit = cgroup_nearest_limit(model, 4, "io.max", disk);

    assert_string_equal(limit.cgroup->path, "/a");
    assert_string_equal(limit.value, "rbps=7 wbps=max");
    assert_int_equal(cgroup_nearest_limit(model, 4, "io.max", NULL).cgroup->id, 3);
    assert_int_equal(cgroup_nearest_limit(model, 4, "io.cost.qos", disk).cgroup->id, 1);
    assert_null(cgroup_nearest_limit(model, 4, "cpu.max", NULL).cgroup);
    assert_null(cgroup_nearest_limit(model, 4, "memory.max", NULL).cgroup);
    assert_null(cgroup_nearest_limit(model, 99, "io.max", NULL).cgroup);
    story_free(story);
}

TEST(io_latency_protects_only_against_siblings_and_what_is_beneath_them)
{
    struct story *story = story_begin();
    const struct model *model = story->model;
    const struct device *disk = model_find_device(model, DISK);

    tell_cgroup(story, 2, "/work/batch", "io.latency", "8:0 target=50");
    tell_cgroup(story, 3, "/work/batch/job", "io.latency", "");
    tell_cgroup(story, 4, "/work/db", "io.latency", "8:0 target=2000");
    tell_cgroup(story, 5, "/work/bat", "io.latency", "8:0 target=1000");
    tell_cgroup(story, 6, "/work/db/inner", "io.latency", "8:0 target=10");
    tell_cgroup(story, 7, "/work/web", "io.latency", "8:16 target=10");
    tell_cgroup(story, 8, "/workers/one", "io.latency", "");
    assert_string_equal(cgroup_protected_sibling(model, 3, disk).cgroup->path, "/work/bat");
    assert_null(cgroup_protected_sibling(model, 8, disk).cgroup);
    story_free(story);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_setting_is_the_latest_value_of_its_own_owner),
        cmocka_unit_test(the_nearest_limit_passes_over_what_limits_nothing),
        cmocka_unit_test(io_latency_protects_only_against_siblings_and_what_is_beneath_them),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
