#include "daemon/regions/symbol-name.h"

#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h> /* Fedora's place for it */
#endif
#include <string.h>
#undef ARRAY_SIZE /* libiberty has one too */

#include "lib/util/macros.h"
#include "lib/util/text.h"

#define STYLE_NAME DMGL_AUTO
#define STYLE_SIGNATURE (DMGL_AUTO | DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP)

static bool is_cold(const char *symbol) {
    return text_has_suffix(symbol, ".cold") || strstr(symbol, ".cold.");
}

/* The length of the name less the suffixes of a compiler's copies (".constprop.0", ".isra.0") and of
 * symbol versions ("@@GLIBC_2.34"). A ".cold" part is no copy: it is jumped into, never called. */
static size_t symbol_base_length(const char *symbol) {
    static const char *const copy_marks[] = {".constprop.", ".isra.",   ".part.",       ".lto_priv.",
                                             ".llvm.",      ".__uniq.", ".specialized."};

    size_t length = strcspn(symbol, "@");
    if (!strchr(symbol, '.') || is_cold(symbol))
        return length;
    for (size_t i = 0; i < ARRAY_SIZE(copy_marks); i++) {
        const char *mark = strstr(symbol, copy_marks[i]);
        if (mark)
            length = MIN(length, (size_t)(mark - symbol));
    }
    return length;
}

static bool symbol_is_mangled(const char *symbol) {
    return text_after_prefix(symbol, "_Z") || text_after_prefix(symbol, "_R");
}

/* NULL for a name that is not mangled. */
static char *demangle(const char *symbol, int style) {
    if (!symbol_is_mangled(symbol))
        return NULL;
    AUTO_FREE char *base = strndup(symbol, symbol_base_length(symbol));
    return base ? cplus_demangle(base, style) : NULL;
}

/* What follows the <...> or [...] that `text` starts with; NULL if it is never closed, as in operator<. */
static const char *after_brackets(const char *text) {
    const char open = text[0];
    const char close = open == '<' ? '>' : ']';
    for (size_t depth = 0; *text; text++) {
        depth += *text == open;
        if (*text == close && --depth == 0)
            return text + 1;
    }
    return NULL;
}

/* What follows the part at the start of the name that the user may leave out, or NULL. */
static const char *after_optional(const char *name) {
    if (*name == '<' || text_after_prefix(name, "[abi:"))
        return after_brackets(name);
    return text_after_prefix(name, "(anonymous namespace)::");
}

/* A method's qualifiers may be left out too. */
static bool source_name_matches(const char *name, const char *typed) {
    for (char previous = '\0';; previous = *name++, typed++) {
        name += strspn(name, " ");
        typed += strspn(typed, " ");
        while (*name != *typed && after_optional(name))
            name = after_optional(name);
        if (*typed == '\0')
            return *name == '\0' || (previous == ')' && !strpbrk(name, "():"));
        if (*name != *typed)
            return false;
    }
}

bool symbol_matches(const char *symbol, const char *typed) {
    if (is_cold(symbol))
        return false;

    const size_t length = symbol_base_length(symbol);
    if (strcmp(symbol, typed) == 0 || (strncmp(symbol, typed, length) == 0 && typed[length] == '\0'))
        return true;

    static const int styles[] = {STYLE_NAME, STYLE_SIGNATURE};
    for (size_t i = 0; i < (strchr(typed, '(') ? 2U : 1U); i++) {
        AUTO_FREE char *name = demangle(symbol, styles[i]);
        if (name && source_name_matches(name, typed))
            return true;
    }
    return false;
}

/* Whether the user has the function's own name right, and its scope or its parameters wrong. */
static bool has_same_core(const char *name, const char *typed) {
    const char *scope_end = strrchr(name, ':');
    const char *core = scope_end ? scope_end + 1 : name;
    const size_t typed_length = strcspn(typed, "(");
    const char *typed_scope_end = memrchr(typed, ':', typed_length);
    const char *typed_core = typed_scope_end ? typed_scope_end + 1 : typed;
    const size_t length = (size_t)(typed + typed_length - typed_core);
    return strncmp(core, typed_core, length) == 0 && core[length] == '\0';
}

void symbol_suggest(const char *symbol, Nearest *nearest) {
    if (is_cold(symbol))
        return;

    AUTO_FREE char *name = demangle(symbol, STYLE_NAME) ?: strndup(symbol, symbol_base_length(symbol));
    AUTO_FREE char *signature = strchr(nearest->word, '(') ? demangle(symbol, STYLE_SIGNATURE) : NULL;
    if (name && has_same_core(name, nearest->word))
        nearest_offer_synonym(nearest, signature ?: name);
    else if (name)
        nearest_offer(nearest, signature ?: name);
}
