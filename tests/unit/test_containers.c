#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "capture/drain/title.h"
#include "capture/machine/containers.h"
#include "event/schema.h"
#include "unit.h"

#define ID "c0ffeec0ffeec0ffeec0ffeec0ffeec0ffeec0ffeec0ffeec0ffeec0ffeeabcd"
#define CONTAINERD "/run/containerd/io.containerd.runtime.v2.task"
#define POD_CGROUP "/kubepods.slice/kubepods-pod12.slice/cri-containerd-" ID ".scope"
#define PODMAN_LIST \
    "[{\"id\":\"00\",\"names\":[\"other\"]},{\"id\":\"" ID "\",\"names\":[\"web\"]}]"

struct planted_file {
    const char *path;
    const char *text; /* NULL for a pipe */
};

static void plant(const char *root, struct planted_file planted)
{
    char *path = xasprintf("%s%s", root, planted.path);

    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    if (planted.text) {
        FILE *file = fopen(path, "w");

        assert_non_null(file);
        fputs(planted.text, file);
        assert_int_equal(fclose(file), 0);
    } else {
        assert_int_equal(mkfifo(path, 0600), 0);
    }
    free(path);
}

static int remove_entry(const char *path, const struct stat *status UNUSED, int type UNUSED,
                        struct FTW *walk UNUSED)
{
    return remove(path);
}

TEST(each_runtimes_files_give_the_name)
{
    static const struct {
        const char *cgroup;
        const char *name;
        enum container_runtime runtime;
        struct planted_file files[3];
    } cases[] = {
        {"/system.slice/docker-" ID ".scope",
         "db",
         RUNTIME_DOCKER,
         {{"/var/lib/docker/containers/" ID "/config.v2.json",
           "{\"Driver\":{\"Name\":\"no\"},\"Max\":18446744073709551615,\"Name\":\"/db\"}"}}},
        {"/docker/" ID "/init.scope",
         "moved",
         RUNTIME_DOCKER,
         {{"/etc/docker/daemon.json", "{\n  \"data-root\": \"/srv/d\"\n}\n"},
          {"/srv/d/containers/" ID "/config.v2.json", "{\"Name\":\"/moved\"}"}}},
        {"/kubepods/pod12/" ID,
         "prod/pg-0",
         RUNTIME_KUBERNETES,
         {{"/var/lib/docker/containers/" ID "/config.v2.json",
           "{\"Name\":\"/k8s_POD\",\"Config\":{\"Labels\":{\"io.kubernetes.pod.name\":\"pg-0\","
           "\"io.kubernetes.pod.namespace\":\"prod\",\"io.kubernetes.container.name\":\"POD\"}}"
           "}"}}},
        {"/machine.slice/libpod-" ID ".scope/container",
         "web",
         RUNTIME_PODMAN,
         {{"/var/lib/containers/storage/overlay-containers/containers.json", "[]"},
          {"/var/lib/containers/storage/overlay-containers/volatile-containers.json",
           PODMAN_LIST}}},
        {"/user.slice/user-1000.slice/user@1000.service/user.slice/libpod-" ID ".scope",
         "web",
         RUNTIME_PODMAN,
         {{"/etc/passwd", "root:x:0:0::/root:/bin/sh\nu:x:1000:1000::/home/u:/bin/sh\n"},
          {"/home/u/.local/share/containers/storage/vfs-containers/containers.json", PODMAN_LIST}}},
        {POD_CGROUP,
         "prod/pg-0/postgres",
         RUNTIME_KUBERNETES,
         {{CONTAINERD "/k8s.io/" ID "/config.json",
           "{\"annotations\":{\"io.kubernetes.cri.sandbox-namespace\":\"prod\",\"io.kubernetes.cri."
           "sandbox-name\":\"pg-0\",\"io.kubernetes.cri.container-name\":\"postgres\"}}"}}},
        {"/kubepods.slice/crio-" ID ".scope",
         "a/b/c",
         RUNTIME_KUBERNETES,
         {{"/var/lib/containers/storage/overlay-containers/containers.json", PODMAN_LIST},
          {"/run/containers/storage/overlay-containers/" ID "/userdata/config.json",
           "{\"annotations\":{\"io.kubernetes.pod.namespace\":\"a\",\"io.kubernetes.pod.name\":"
           "\"b\",\"io.kubernetes.container.name\":\"c\"}}"}}},
        {POD_CGROUP,
         "kube-system/etcd-a/etcd-main",
         RUNTIME_KUBERNETES,
         {{"/var/log/containers/etcd-a_kube-system_etcd-main-" ID ".log", ""}}},
        {"/default/" ID,
         "cache",
         RUNTIME_CONTAINERD,
         {{CONTAINERD "/default/" ID "/config.json",
           "{\"annotations\":{\"nerdctl/name\":\"cache\"}}"}}},

        /* Files that are cut short, of another shape, or no files at all leave the id. */
        {"/docker/" ID,
         "c0ffeec0ffee",
         RUNTIME_UNKNOWN,
         {{"/var/lib/docker/containers/" ID "/config.v2.json", "{\"Name\":\"/d"},
          {CONTAINERD "/moby/" ID "/config.json", "{\"annotations\":[1]}"},
          {"/var/lib/containers/storage/overlay-containers/containers.json", NULL}}},
        {"/system.slice/system-postgresql.slice/postgresql@15-main.service",
         "postgresql@15-main.service"},
        {"/user.slice/user-1.slice/user@1.service/app.slice/sync.service/part", "sync.service"},
        {"/system.slice", NULL},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        char root[] = "/tmp/iotrail-runtimes-XXXXXX";

        assert_non_null(mkdtemp(root));
        for (size_t j = 0; j < ARRAY_SIZE(cases[i].files) && cases[i].files[j].path; j++)
            plant(root, cases[i].files[j]);

        struct cgroup_names names = containers_name_under(root, cases[i].cgroup);

        assert_int_equal(nftw(root, remove_entry, 16, FTW_DEPTH | FTW_PHYS), 0);
        assert_string_equal(names.best ? names.best : "none",
                            cases[i].name ? cases[i].name : "none");
        assert_int_equal(names.runtime, cases[i].runtime);
        cgroup_names_free(&names);
    }
}

TEST(a_container_answers_to_each_of_its_names_and_no_other)
{
    static const char *const own[] = {"prod/pg-0/db", "prod/pg-0",    "pg-0",
                                      "db",           "c0ffeec0ffee", ID};
    static const char *const others[] = {"", "prod", "pg", "c0", "test/pg-0", (ID "0")};
    struct cgroup_names names = {0};

    cgroup_names_set_path(&names, POD_CGROUP);
    cgroup_names_set_container(&names, RUNTIME_KUBERNETES, "db", "prod/pg-0");
    for (size_t i = 0; i < ARRAY_SIZE(own); i++) {
        assert_true(cgroup_names_match(&names, own[i]));
        assert_false(cgroup_names_match(&names, others[i]));
    }
    cgroup_names_free(&names);
}

TEST(a_role_ends_where_arguments_could_begin)
{
    static const char *const cases[][2] = {
        {"postgres: checkpointer ", "postgres: checkpointer"},
        {"postgres: 15/main: background writer ", "postgres: 15/main: background writer"},
        {"postgres: alice shop 10.0.0.7(5432) UPDATE", "postgres: alice shop"},
        {"postgres: alice shop [local] idle", "postgres: alice shop"},
        {"postgres: logical replication launcher more", "postgres: logical replication launcher"},
        {"nginx: master process /usr/sbin/nginx -g x", "nginx: master process"},
        {"app: worker --password hunter2", "app: worker"},
        {"app: worker token=hunter2", "app: worker"},
        {"sshd: /usr/sbin/sshd -D", ""},
        {"redis-server 127.0.0.1:6379", ""},
        {"mysql -u root -p: hunter2", ""},
        {"/opt/a:b/app", ""},
        {"app:", ""},
        {"", ""},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct blob role = title_role(blob_of(cases[i][0]));

        assert_int_equal(role.size, strlen(cases[i][1]));
        assert_int_equal(strncmp(role.data, cases[i][1], role.size), 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_runtimes_files_give_the_name),
        cmocka_unit_test(a_container_answers_to_each_of_its_names_and_no_other),
        cmocka_unit_test(a_role_ends_where_arguments_could_begin),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
