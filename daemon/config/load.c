#include "daemon/config/load.h"

#include <dirent.h>
#include <string.h>

#include "daemon/config/build.h"
#include "lib/util/file.h"
#include "lib/util/paths.h"
#include "lib/util/text.h"

static int cannot_read(const char *path, int errnum, Error *error) {
    if (errnum == EFBIG)
        return error_set(error, errnum, "bad-config", "%s is longer than the limit of %zu bytes", path,
                         FILE_SMALL);
    return error_set(error, errnum, "bad-config", "cannot read %s: %s", path, strerror(errnum));
}

static int read_file(Draft *draft, const char *path, bool optional, Error *error) {
    AUTO_FREE char *text = NULL;
    size_t length;

    const int r = file_read(path, FILE_SMALL, &text, &length);
    if (r < 0)
        return r == -ENOENT && optional ? 0 : cannot_read(path, -r, error);
    return draft_read(draft, path, text, length, error);
}

/* Editors and package managers leave hidden files and other endings behind. */
static int is_drop_in(const struct dirent *entry) {
    return entry->d_name[0] != '.' && text_has_suffix(entry->d_name, ".conf");
}

static int list_drop_ins(const char *path, StringList *paths, Error *error) {
    CLEANUP(buffer_done) Buffer folder = {0};
    CLEANUP(buffer_done) Buffer file = {0};
    AUTO_FREE struct dirent **entries = NULL;

    buffer_printf(&folder, "%s.d", path);
    if (folder.failed)
        return error_no_memory(error);
    const int count = scandir(folder.data, &entries, is_drop_in, alphasort);
    if (count < 0)
        return errno == ENOENT ? 0 : cannot_read(folder.data, errno, error);

    bool failed = false;
    for (int i = 0; i < count; i++) {
        buffer_clear(&file);
        buffer_printf(&file, "%s/%s", folder.data, entries[i]->d_name);
        failed |= file.failed || string_list_add(paths, file.data) < 0;
        free(entries[i]);
    }
    return failed ? error_no_memory(error) : 0;
}

/* The default group may be missing: a daemon that was never installed then serves root. */
static int find_group(const Draft *draft, Config *config, Error *error) {
    const char *name = config->group_name;
    const Setting *setting;

    int r = *name ? group_find(name, &config->group) : 0;
    if (r < 0)
        return error_set(error, -r, "no-resources", "cannot look up the group '%s': %s", name, strerror(-r));
    if (config->group != GID_NONE || !*name || strcmp(name, GROUP_DEFAULT) == 0)
        return 0;

    r = setting_find("Group", &setting, error);
    if (r < 0)
        return r;
    error_format(error, "bad-config",
                 "Group: there is no group '%.64s'. Make it with groupadd, or name another", name);
    return origin_blame(&draft->daemon.values[setting - settings].origin, -ENOENT, error);
}

int config_load(const char *path, const StringList *overrides, Config **ret, Error *error) {
    CLEANUP(string_list_done) StringList drop_ins = {0};
    CLEANUP(draft_done) Draft draft = DRAFT_INIT;
    CLEANUP(config_freep) Config *config = NULL;
    const char *main_path = path ? path : DEFAULT_CONFIG_PATH;

    int r = read_file(&draft, main_path, !path, error);
    if (r >= 0)
        r = list_drop_ins(main_path, &drop_ins, error);
    for (size_t i = 0; r >= 0 && i < drop_ins.count; i++)
        r = read_file(&draft, drop_ins.items[i], false, error);
    for (size_t i = 0; r >= 0 && i < overrides->count; i++)
        r = draft_override(&draft, overrides->items[i], error);
    if (r >= 0)
        r = build_config(&draft, &config, error);
    if (r >= 0)
        r = find_group(&draft, config, error);
    if (r < 0)
        return r;
    *ret = TAKE_PTR(config);
    return 0;
}
