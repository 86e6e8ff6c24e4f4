#include "daemon/regions/library.h"

#include <fnmatch.h>
#include <glob.h>
#include <string.h>

#include "daemon/regions/places.h"
#include "lib/util/buffer.h"
#include "lib/util/file.h"
#include "lib/util/list.h"
#include "lib/util/text.h"

#define LINKER_CONFIGURATION "/etc/ld.so.conf{,.d/*.conf}"
#define BUILT_IN_FOLDERS "/lib64:/usr/lib64:/lib:/usr/lib"

static int add_configured_folders(const char *path, StringList *folders) {
    AUTO_FREE char *text = NULL;
    if (file_read(path, FILE_SMALL, &text, NULL) < 0)
        return 0;

    for (char *rest = text, *line = NULL; (line = strsep(&rest, "\n"));) {
        line = text_trim(strsep(&line, "#"));
        if (line[0] == '/' && string_list_add(folders, line) < 0)
            return -ENOMEM;
    }
    return 0;
}

static int list_folders(StringList *folders) {
    CLEANUP(globfree) glob_t files = {0};
    if (string_list_split(folders, secure_getenv("LD_LIBRARY_PATH") ?: "", ":") < 0 ||
        glob(LINKER_CONFIGURATION, GLOB_BRACE, NULL, &files) == GLOB_NOSPACE)
        return -ENOMEM;
    for (size_t i = 0; i < files.gl_pathc; i++)
        if (add_configured_folders(files.gl_pathv[i], folders) < 0)
            return -ENOMEM;
    return string_list_split(folders, BUILT_IN_FOLDERS, ":");
}

/* Gives NULL when the folder has no such library. */
static int open_in_folder(const char *folder, const char *name, Binary **ret, Error *error) {
    CLEANUP(buffer_done) Buffer pattern = {0};
    CLEANUP(globfree) glob_t paths = {0};
    const bool has_suffix = fnmatch("*.so", name, 0) == 0 || strstr(name, ".so.");
    buffer_printf(&pattern, "%s/%s%s{,.[0-9]*}", folder, name, has_suffix ? "" : ".so");
    if (pattern.failed || glob(pattern.data, GLOB_BRACE, NULL, &paths) == GLOB_NOSPACE)
        return error_no_memory(error);

    CLEANUP(binary_freep) Binary *found = NULL;
    for (size_t i = 0; i < paths.gl_pathc; i++) {
        /* libc.so is a linker script, and the folders of other architectures are listed too. */
        CLEANUP(binary_freep) Binary *candidate = NULL;
        if (binary_open(paths.gl_pathv[i], &candidate, NULL) < 0 || !binary_is_native(candidate))
            continue;
        if (found && !binary_is_same_file(found, candidate))
            return bad_region(error, "'%.100s' may be %.200s or %.200s; give the path of one", name,
                              found->path, candidate->path);
        if (!found)
            found = TAKE_PTR(candidate);
    }
    *ret = TAKE_PTR(found);
    return 0;
}

int library_open(const char *name, Binary **ret, Error *error) {
    CLEANUP(string_list_done) StringList folders = {0};
    if (list_folders(&folders) < 0)
        return error_no_memory(error);

    const bool is_pattern = strpbrk(name, "*?[{\\");
    for (size_t i = 0; !is_pattern && i < folders.count; i++) {
        Binary *found = NULL;
        const int r = folders.items[i][0] == '/' ? open_in_folder(folders.items[i], name, &found, error) : 0;
        if (r < 0)
            return r;
        if (found) {
            *ret = found;
            return 0;
        }
    }
    return bad_region(error, "cannot find '%.100s': no installed library has that name; give the file's path",
                      name);
}
