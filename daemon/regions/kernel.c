#include "daemon/regions/kernel.h"

#include <string.h>

#include "daemon/regions/places.h"
#include "daemon/regions/symbol-name.h"
#include "lib/util/list.h"
#include "lib/util/text.h"

#define KPROBE_SOURCE "/sys/bus/event_source/devices/kprobe"
#define KERNEL_SYMBOLS "/proc/kallsyms"

/* The name in a line "ADDRESS TYPE NAME [MODULE]" that stands for code; else NULL. */
static const char *function_in(char *line) {
    strsep(&line, " ");
    const char *type = strsep(&line, " ");
    const char *name = strsep(&line, "\t\n ");
    if (!name || !*type || !strchr("tTwW", *type))
        return NULL;
    /* The padding in front of each function has a symbol too. */
    return text_after_prefix(name, "__pfx_") || text_after_prefix(name, "__cfi_") ? NULL : name;
}

static int give(const char *name, char **ret, Error *error) {
    char *copy = strdup(name);
    if (!copy)
        return error_no_memory(error);
    *ret = copy;
    return 0;
}

int kernel_function_find_in(FILE *symbols, const char *name, char **ret, Error *error) {
    /* A sandbox may hide the list, or put an empty file over it. The kernel then judges the name when the
     * probe is attached. */
    if (!symbols || ungetc(getc(symbols), symbols) == EOF)
        return give(name, ret, error);

    CLEANUP(string_list_done) StringList copies = {0};
    Nearest nearest = nearest_start(name);
    size_t n_exact = 0;

    AUTO_FREE char *line = NULL;
    for (size_t size = 0; getline(&line, &size, symbols) > 0;) {
        const char *symbol = function_in(line);
        if (!symbol)
            continue;
        if (!symbol_matches(symbol, name))
            symbol_suggest(symbol, &nearest);
        else if (strcmp(symbol, name) == 0)
            n_exact++;
        else if (string_list_add(&copies, symbol) < 0)
            return error_no_memory(error);
    }

    if (n_exact > 1)
        return bad_region(error,
                          "the kernel has %zu functions named '%.100s'; choose a caller with a unique name",
                          n_exact, name);
    if (n_exact == 0 && copies.count > 1)
        return bad_region(error, "the kernel has %zu copies of '%.100s'; name one, such as '%.200s'",
                          copies.count, name, copies.items[0]);
    if (n_exact == 0 && copies.count == 0)
        return bad_region(
            error,
            "the kernel has no function '%.100s'%s. It may be inlined, or in a module that is not "
            "loaded; see " KERNEL_SYMBOLS ".",
            name, nearest_hints(&nearest));

    return give(n_exact > 0 ? name : copies.items[0], ret, error);
}

int kernel_function_find(const char *name, char **ret, Error *error) {
    if (access(KPROBE_SOURCE, F_OK) < 0)
        return bad_region(error,
                          "cannot measure kernel:%.100s: this kernel has no kprobes. Boot one that is built "
                          "with CONFIG_KPROBE_EVENTS; regions in programs do not need it.",
                          name);

    /* The service's sandbox masks the list, and offers it under another name. */
    AUTO_FCLOSE FILE *symbols = fopen(secure_getenv("PMUSYS_KALLSYMS") ?: KERNEL_SYMBOLS, "re");
    return kernel_function_find_in(symbols, name, ret, error);
}
