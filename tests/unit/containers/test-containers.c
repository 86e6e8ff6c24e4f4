#include <ftw.h>
#include <sys/stat.h>

#include "daemon/containers/labels.h"
#include "daemon/containers/match.h"
#include "daemon/containers/runtimes.h"
#include "lib/util/clock.h"
#include "tests/unit/unit.h"

#define ID "0123456789abcdef00112233445566778899aabbccddeeff0123456789abcdef"
#define SHORT_ID "0123456789ab"
#define OTHER_ID "fedcba9876543210ffeeddccbbaa99887766554433221100fedcba9876543210"
#define UID "0f6c3a52-7d1e-4b89-a3c4-5e2f9b8d7a61"
#define SLICE_UID "0f6c3a52_7d1e_4b89_a3c4_5e2f9b8d7a61"
#define STATIC_UID "5d41402abc4b2a76b9719d911017c592"
#define POD_SLICE "/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod" SLICE_UID ".slice"
#define POD_FOLDER "/kubepods/besteffort/pod" UID
#define USERS "/user.slice/user-1000.slice/user@1000.service/user.slice"
#define PODMAN_LIST \
    "[{\"id\": \"" OTHER_ID "\", \"names\": [\"no\"]}, {\"id\": \"" ID "\", \"names\": [\"db\"]}]"
#define START_NS (1000 * NS_PER_SECOND)

static char root[PATH_MAX];

/* The host's root is the working folder. */
static int set_up(UNUSED void **state) {
    stpcpy(root, "/tmp/pmusys-containers-XXXXXX");
    return mkdtemp(root) && chdir(root) == 0 ? setenv("PMUSYS_HOST_ROOT", root, 1) : -1;
}

static int remove_one(const char *path, UNUSED const struct stat *info, UNUSED int type,
                      UNUSED struct FTW *walk) {
    return remove(path);
}

static int tear_down(UNUSED void **state) {
    return nftw(root, remove_one, 16, FTW_DEPTH | FTW_PHYS);
}

static const char *make_room(const char *path) {
    char folder[PATH_MAX];

    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
        snprintf(folder, sizeof(folder), "%.*s", (int)(slash - path), path);
        assert_true(mkdir(folder, 0700) == 0 || errno == EEXIST);
    }
    return path;
}

static void put(const char *path, const char *text) {
    AUTO_FCLOSE FILE *file = fopen(make_room(path), "we");
    assert_true(file && fputs(text, file) >= 0);
}

static void link_log(const char *path) {
    assert_int_equal(symlink("/var/log/pods/elsewhere/0.log", make_room(path)), 0);
}

static void check(const char *path, const char *expected) {
    Labels labels = {0};
    Label label;

    label_init(&labels, &label, path, NULL, START_NS);
    assert_string_equal(label_name(&label), expected);
    label_done(&labels, &label);
    assert_true(!labels.containers && !labels.unsettled);
}

static void the_kubelets_layouts(UNUSED void **state) {
    static const char *const paths[] = {
        POD_SLICE "/cri-containerd-" ID ".scope",
        POD_SLICE "/crio-" ID ".scope/container",
        POD_SLICE "/docker-" ID ".scope",
        "/kubepods.slice/kubepods-pod" SLICE_UID ".slice/cri-containerd-" ID ".scope",
        "/kubelet.slice/kubelet-kubepods.slice/kubelet-kubepods-pod" SLICE_UID ".slice/cri-containerd-" ID
        ".scope",
        "/system.slice/containerd.service/kubepods-burstable-pod" SLICE_UID ".slice:cri-containerd:" ID,
        POD_FOLDER "/" ID,
        POD_FOLDER "/crio-" ID,
        "/kubepods/pod" UID "/" ID "/docker/" OTHER_ID,
    };

    make_room("var/log/pods/shop_web-7d9f_" UID "/");
    make_room("var/log/pods/kube-system_etcd-node.example_" STATIC_UID "/");
    link_log("var/log/containers/web-7d9f_shop_log-shipper-" ID ".log");
    for (size_t i = 0; i < ARRAY_SIZE(paths); i++)
        check(paths[i], "shop/web-7d9f/log-shipper");

    check(POD_SLICE "/cri-containerd-" OTHER_ID ".scope", "shop/web-7d9f");
    check(POD_SLICE "/crio-conmon-" ID ".scope", "shop/web-7d9f");
    check("/kubepods/burstable/pod" STATIC_UID, "kube-system/etcd-node.example");
    check("/kubepods/burstable", "/kubepods/burstable");
}

static void a_log_link_that_was_cut_to_fit(UNUSED void **state) {
    char pod[201] = "";
    char text[PATH_MAX];

    memset(pod, 'p', sizeof(pod) - 1);
    snprintf(text, sizeof(text), "var/log/containers/%s_shop_app-%.41s.log", pod, ID);
    assert_int_equal(strlen(strrchr(text, '/') + 1), NAME_MAX);
    link_log(text);
    snprintf(text, sizeof(text), "shop/%s/app", pod);
    check(POD_FOLDER "/" ID, text);

    link_log("var/log/containers/web_shop_app-fedcba9876543210.log");
    check(POD_FOLDER "/" OTHER_ID, "fedcba987654");
}

static void docker_wherever_its_data_is(UNUSED void **state) {
    put("var/lib/docker/containers/" ID "/config.v2.json",
        "{\"Config\": {\"Name\": \"no\"}, \"Name\": \"/web_1\"}");
    check("/system.slice/docker-" ID ".scope", "web_1");
    check("/docker/" ID, "web_1");
    check("/system.slice/docker-" ID ".scope" POD_SLICE "/cri-containerd-" OTHER_ID ".scope", "web_1");

    put("etc/docker/daemon.json", "{\"data-root\": \"/link\"}");
    assert_int_equal(symlink("/other", "link"), 0);
    assert_int_equal(symlink("../../data", "other"), 0);
    put("data/containers/" OTHER_ID "/config.v2.json", "{\"Name\": \"/moved\"}");
    check("/docker/" OTHER_ID, "moved");

    assert_true(unlink("other") == 0 && symlink("link", "other") == 0);
    check("/docker/" OTHER_ID, "fedcba987654");
}

static void podman_in_each_of_its_lists(UNUSED void **state) {
    static const char *const lists[] = {
        "var/lib/containers/storage/overlay-containers/containers.json",
        "var/lib/containers/storage/vfs-containers/volatile-containers.json",
        "run/containers/storage/overlay-containers/volatile-containers.json",
        "data/btrfs-containers/containers.json",
    };

    put("etc/containers/storage.conf", "[storage]\n# graphroot = \"/no\"\ngraphroot = \"/data\"\n");
    for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
        put(lists[i], PODMAN_LIST);
        check("/machine.slice/libpod-" ID ".scope/container", "db");
        check("/machine.slice/machine-libpod_pod_" OTHER_ID ".slice/libpod-" ID ".scope", "db");
        check("/system.slice/db.service/libpod-payload-" ID, "db");
        check("/libpod_parent/libpod-" ID, "db");
        check("/machine.slice/libpod-conmon-" ID ".scope", "libpod-conmon-" ID ".scope");
        assert_int_equal(unlink(lists[i]), 0);
    }
    check("/libpod_parent/libpod-" ID, SHORT_ID);
}

static void a_users_container_cannot_pass_for_another(UNUSED void **state) {
    const char *list = "home/ann/.local/share/containers/storage/overlay-containers/containers.json";
    const char *path = USERS "/libpod-" ID ".scope";

    put("etc/passwd", "root:x:0:0::/root:/bin/sh\nann:x:1000:1000::/home/ann:/bin/sh\n");
    put("var/lib/containers/storage/overlay-containers/containers.json", PODMAN_LIST);
    link_log("var/log/containers/web_shop_app-" ID ".log");
    check(path, SHORT_ID);
    check(USERS POD_FOLDER "/" ID, SHORT_ID);

    put("home/ann/list", PODMAN_LIST);
    assert_int_equal(symlink("../../../../../list", make_room(list)), 0);
    check(path, SHORT_ID);
    assert_int_equal(rename("home/ann/list", list), 0);
    check(path, "db@1000");
    check("/user.slice/user-1001.slice/user@1001.service/libpod-" ID ".scope", SHORT_ID);
}

static void bad_files_give_no_name(UNUSED void **state) {
    static const char *const texts[] = {
        "",
        "[]",
        "{\"Name\": 7}",
        "{\"Name\": \"/\"}",
        "{\"Name\": \"/a",
        "{\"Name\": \"/shop/web/app\"}",
        "{\"Name\": \"/a\\u001b[2J\"}",
        "{\"Name\": \"/(other)\"}",
    };
    const char *config = "var/lib/docker/containers/" ID "/config.v2.json";

    for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
        put(config, texts[i]);
        check("/docker/" ID, SHORT_ID);
    }
    put(config, "{\"Name\": \"/huge\"}");
    assert_int_equal(truncate(config, 1 << 30), 0);
    check("/docker/" ID, SHORT_ID);
    assert_true(unlink(config) == 0 && mkfifo(config, 0600) == 0);
    check("/docker/" ID, SHORT_ID);

    put("var/lib/containers/storage/vfs-containers/containers.json",
        "[null, 7, {\"id\": 7}, {\"id\": \"" ID "\", \"names\": \"a\"}, {\"id\": \"" ID
        "\", \"names\": [null]}]");
    check("/docker/" ID, SHORT_ID);
}

static void what_is_in_no_container_has_its_unit(UNUSED void **state) {
    check("/system.slice/redis.service/worker", "redis.service");
    check("/system.slice/system-getty.slice/getty@tty1.service", "getty@tty1.service");
    check("/system.slice/_cpu.service", "cpu.service");
    check(USERS "/redis.service", "user@1000.service");
    check("/jobs/redis.service", "/jobs/redis.service");
    check("/", "/");
    check("(deleted)", "(deleted)");
}

static void a_label_changes_once_and_then_never(UNUSED void **state) {
    Labels labels = {0};
    Label late;
    Label never;
    Label below;
    uint64_t now_ns = START_NS;

    label_init(&labels, &late, "/docker/" ID, NULL, now_ns);
    label_init(&labels, &never, "/docker/" OTHER_ID, NULL, now_ns);
    for (; now_ns < START_NS + 80 * NS_PER_SECOND; now_ns += NS_PER_SECOND) {
        if (now_ns == START_NS + 20 * NS_PER_SECOND)
            put("var/lib/docker/containers/" ID "/config.v2.json", "{\"Name\": \"/late\"}");
        labels_settle(&labels, now_ns);
    }
    assert_null(labels.unsettled);
    assert_in_range(never.settled_ns, START_NS + 60 * NS_PER_SECOND, now_ns);
    assert_string_equal(label_name(&never), "fedcba987654");
    assert_string_equal(labels_name_of(&labels, label_identity_at(&late, late.settled_ns - 1)), SHORT_ID);
    assert_string_equal(labels_name_of(&labels, label_identity_at(&late, late.settled_ns)), "late");

    put("var/lib/docker/containers/" ID "/config.v2.json", "{\"Name\": \"/renamed\"}");
    label_init(&labels, &below, "/docker/" ID "/init", &late, now_ns);
    label_done(&labels, &late);
    label_done(&labels, &never);
    assert_string_equal(label_name(&below), "late");
    label_done(&labels, &below);
    assert_null(labels.containers);
}

static void users_lookups_hold_up_only_users(UNUSED void **state) {
    Labels labels = {.paid_ns = START_NS + NS_PER_SECOND};
    Label users;
    Label roots;

    put("etc/passwd", "ann:x:1000:1000::/ann:/bin/sh\n");
    put("ann/.local/share/docker/containers/" ID "/config.v2.json", "{\"Name\": \"/hers\"}");
    put("var/lib/docker/containers/" ID "/config.v2.json", "{\"Name\": \"/web\"}");
    label_init(&labels, &users, USERS "/docker-" ID ".scope", NULL, START_NS);
    label_init(&labels, &roots, "/docker/" ID, NULL, START_NS);
    assert_string_equal(label_name(&users), SHORT_ID);
    assert_string_equal(label_name(&roots), "web");

    labels_settle(&labels, START_NS + NS_PER_SECOND);
    assert_string_equal(label_name(&users), "hers@1000");
    assert_true(labels.paid_ns > START_NS + NS_PER_SECOND);
    label_done(&labels, &users);
    label_done(&labels, &roots);
}

static void filters_match_whole_parts(UNUSED void **state) {
    assert_true(container_matches("shop/web/app", "shop") && container_matches("shop/web/app", "shop/web") &&
                container_matches("shop/web/app", "shop/web/app"));
    assert_false(container_matches("shop/web/app", "shop/we") || container_matches("shop/web/app", "web") ||
                 container_matches("web@1000", "web") || container_matches("/jobs", ""));

    assert_true(cgroup_is_in_unit("/system.slice/redis.service/worker", "redis") &&
                cgroup_is_in_unit("/system.slice/redis.service", "system.slice") &&
                cgroup_is_in_unit("/system.slice/_cpu.service", "cpu.service"));
    assert_false(cgroup_is_in_unit("/system.slice/redis-2.service", "redis") ||
                 cgroup_is_in_unit("/system.slice/redis.scope", "redis") ||
                 cgroup_is_in_unit(USERS "/redis.service", "redis") ||
                 cgroup_is_in_unit("(deleted)", "redis"));
}

#define ON_A_HOST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_A_HOST(the_kubelets_layouts),
        ON_A_HOST(a_log_link_that_was_cut_to_fit),
        ON_A_HOST(docker_wherever_its_data_is),
        ON_A_HOST(podman_in_each_of_its_lists),
        ON_A_HOST(a_users_container_cannot_pass_for_another),
        ON_A_HOST(bad_files_give_no_name),
        ON_A_HOST(what_is_in_no_container_has_its_unit),
        ON_A_HOST(a_label_changes_once_and_then_never),
        ON_A_HOST(users_lookups_hold_up_only_users),
        cmocka_unit_test(filters_match_whole_parts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
