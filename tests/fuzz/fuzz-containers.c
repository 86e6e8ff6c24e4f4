/* The first line is a cgroup's path, and the rest is the content of each file that a runtime has. */

#include <sys/stat.h>

#include "daemon/containers/labels.h"
#include "daemon/containers/match.h"
#include "daemon/containers/runtimes.h"
#include "tests/fuzz/fuzz.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

static const char *const files[] = {
    "etc/containers/storage.conf",
    "etc/docker/daemon.json",
    "etc/passwd",
    "run/containers/storage/vfs-containers/containers.json",
    ("var/lib/docker/containers/" ID "/config.v2.json"),
};

static void put(const char *root, const char *name, const char *text) {
    char path[PATH_MAX];

    snprintf(path, sizeof(path), "%s/%s", root, name);
    for (char *slash = strchr(path + strlen(root), '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    AUTO_FCLOSE FILE *file = fopen(path, "we");
    require(file && fputs(text, file) >= 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    AUTO_FREE char *path = fuzz_text(data, size);
    char *content = strchrnul(path, '\n');
    Labels labels = {0};
    Label label;

    if (*content)
        *content++ = '\0';
    for (size_t i = 0; i < ARRAY_SIZE(files); i++)
        put(SAMPLE ".host", files[i], content);
    require(setenv("PMUSYS_HOST_ROOT", SAMPLE ".host", 1) == 0);

    const Layout layout = layout_of(path);
    require(layout.top <= strlen(path) && (!layout.id[0] || strstr(path, layout.id)));
    require(!name_is_unit(layout.unit) || cgroup_is_in_unit(path, layout.unit));

    label_init(&labels, &label, path, NULL, 1);
    const char *name = label_name(&label);
    require(name && (!*path || container_matches(name, name)));
    /* Only the kubelet's folders, which these are not, give a namespace. */
    require(!layout.id[0] || !strchr(name, '/'));
    label_done(&labels, &label);
    require(!labels.containers && !labels.unsettled);
    return 0;
}
