#include "lib/syscalls/syscall-set.h"

#include <regex.h>
#include <string.h>

#include "lib/util/buffer.h"
#include "lib/util/list.h"
#include "lib/util/nearest.h"
#include "lib/util/parse.h"
#include "lib/util/text.h"

#define MAX_ITEMS 1024
#define MAX_PATTERNS 32
#define MAX_PATTERN_LENGTH 256
#define MAX_PATTERN_OPERATORS 8

#define unknown_syscall(error, ...) error_set(error, EINVAL, "unknown-syscall", __VA_ARGS__)

typedef enum Membership {
    MEMBER_NOT,
    MEMBER_IMPLIED, /* by a class, a pattern or "all" */
    MEMBER_NAMED,
} Membership;

struct SyscallSet {
    char *text;
    /* Numbers with no name are all in or all out, but for the exceptions. */
    bool has_all_nameless;
    IdList nameless_exceptions;
    uint8_t members[]; /* a Membership for each entry of syscall_table */
};

const SyscallClass syscall_classes[] = {
    {"%file", CLASS_FILE},
    {"%desc", CLASS_DESC},
    {"%network", CLASS_NETWORK},
    {"%net", CLASS_NETWORK},
    {"%process", CLASS_PROCESS},
    {"%signal", CLASS_SIGNAL},
    {"%ipc", CLASS_IPC},
    {"%memory", CLASS_MEMORY},
    {"%creds", CLASS_CREDS},
    {"%clock", CLASS_CLOCK},
    {"%pure", CLASS_PURE},
    {"%stat", CLASS_STAT},
    {"%lstat", CLASS_LSTAT},
    {"%fstat", CLASS_FSTAT},
    {"%%stat", CLASS_ANY_STAT},
    {"%statfs", CLASS_STATFS},
    {"%fstatfs", CLASS_FSTATFS},
    {"%%statfs", CLASS_ANY_STATFS},
    {0},
};

/* Library functions that people take for the call underneath. */
static const struct {
    const char *function;
    const char *syscall;
} wrappers[] = {
    {"fstatat", "newfstatat"},    {"pread", "pread64"}, {"pwrite", "pwrite64"},
    {"sleep", "clock_nanosleep"}, {"exec", "execve"},   {"wait", "wait4"},
};

static SyscallSet *set_new(void) {
    return calloc(1, sizeof(SyscallSet) + syscall_table_size);
}

void syscall_set_free(SyscallSet *set) {
    if (!set)
        return;
    free(set->text);
    id_list_done(&set->nameless_exceptions);
    free(set);
}

static void add_implied(SyscallSet *set, size_t index) {
    set->members[index] = MAX(set->members[index], MEMBER_IMPLIED);
}

static void add_all(SyscallSet *set) {
    for (size_t i = 0; i < syscall_table_size; i++)
        add_implied(set, i);
    set->has_all_nameless = true;
    id_list_done(&set->nameless_exceptions);
}

static int add_class(SyscallSet *set, const char *name, Error *error) {
    Nearest nearest = nearest_start(name);
    for (const SyscallClass *known = syscall_classes; known->name; known++) {
        nearest_offer(&nearest, known->name);
        if (strcasecmp(known->name, name) != 0)
            continue;
        for (size_t i = 0; i < syscall_table_size; i++)
            if (syscall_table[i].flags & known->flag)
                add_implied(set, i);
        return 0;
    }
    return unknown_syscall(error, "unknown syscall class '%.64s'%s. See 'pmusys list syscalls'.", name,
                           nearest_hint(&nearest));
}

/* regcomp() takes time and memory exponential in nested repeats and anchors, and the daemon compiles what
 * unprivileged users send. */
static bool pattern_is_modest(const char *pattern) {
    size_t operators = 0;
    for (const char *cursor = pattern; *cursor; cursor++)
        operators += strchr("*+?^$", *cursor) != NULL;
    return strlen(pattern) <= MAX_PATTERN_LENGTH && operators <= MAX_PATTERN_OPERATORS &&
           !strpbrk(pattern, "{\\");
}

static int add_pattern(SyscallSet *set, const char *pattern, Error *error) {
    if (!pattern_is_modest(pattern))
        return unknown_syscall(
            error,
            "the pattern '/%.64s' is too complex: it may have %d characters, %d of *+?^$, and no { or \\",
            pattern, MAX_PATTERN_LENGTH, MAX_PATTERN_OPERATORS);

    regex_t compiled;
    const int r = regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB);
    if (r != 0) {
        char cause[128];
        regerror(r, &compiled, cause, sizeof(cause));
        return unknown_syscall(error, "the pattern '/%s' is not a regular expression: %s", pattern, cause);
    }

    bool matched = false;
    for (size_t i = 0; i < syscall_table_size; i++)
        if (regexec(&compiled, syscall_table[i].name, 0, NULL, 0) == 0) {
            add_implied(set, i);
            matched |= syscall_is_on_host(&syscall_table[i]);
        }
    regfree(&compiled);
    return matched ? 0
                   : unknown_syscall(error, "no syscall matches '/%s'. See 'pmusys list syscalls'.", pattern);
}

static int add_nameless(SyscallSet *set, uint32_t number, Error *error) {
    if (!set->has_all_nameless && id_list_add(&set->nameless_exceptions, number) < 0)
        return error_no_memory(error);
    return 0;
}

/* A bare number is a call of the native ABI. */
static int add_number(SyscallSet *set, uint32_t number, Error *error) {
    const Syscall *call = syscall_by_number(host_abi(0), number);
    if (!call)
        return add_nameless(set, number, error);
    set->members[call - syscall_table] = MEMBER_NAMED;
    return 0;
}

/* "syscall_N" is what a report calls N in whichever ABI has no name for it. */
static int add_label(SyscallSet *set, uint32_t number, Error *error) {
    const int r = add_number(set, number, error);
    for (size_t i = 1; r >= 0 && i < host_abi_count(); i++)
        if (!syscall_by_number(host_abi(i), number))
            return add_nameless(set, number, error);
    return r;
}

static int add_name(SyscallSet *set, const char *name, Error *error) {
    const Syscall *call = syscall_by_name(name);
    if (call && syscall_is_on_host(call)) {
        set->members[call - syscall_table] = MEMBER_NAMED;
        return 0;
    }
    if (call)
        return unknown_syscall(error, "%s has no syscall '%s'; write '?%s' to use it only where it exists",
                               abi_name(host_abi(0)), name, name);
    if (!error)
        return -EINVAL;

    Nearest nearest = nearest_start(name);
    for (size_t i = 0; i < ARRAY_SIZE(wrappers); i++)
        if (strcmp(wrappers[i].function, name) == 0)
            nearest = nearest_start(wrappers[i].syscall);
    /* Native calls go first, so that they win a tie. */
    for (size_t abi = 0; abi < host_abi_count(); abi++)
        for (size_t i = 0; i < syscall_table_size; i++)
            if (syscall_table[i].numbers[host_abi(abi)] >= 0)
                nearest_offer(&nearest, syscall_table[i].name);
    for (const SyscallClass *known = syscall_classes; known->name; known++)
        nearest_offer(&nearest, known->name);
    return unknown_syscall(error, "unknown syscall '%.64s'%s. See 'pmusys list syscalls'.", name,
                           nearest_hint(&nearest));
}

/* The kernel takes the number as an int, and programs do pass -1. */
static bool read_number(const char *text, uint32_t *ret) {
    const bool negative = text[0] == '-';
    uint64_t size = 0;
    if (parse_uint(text + negative, 0, negative ? (uint64_t)INT32_MAX + 1 : UINT32_MAX, &size, NULL) < 0)
        return false;
    *ret = (uint32_t)(negative ? -size : size);
    return true;
}

static int add_item(SyscallSet *set, const char *item, Error *error) {
    const char *label = text_after_prefix(item, "syscall_");
    uint32_t number = 0;

    if (item[0] == '%')
        return add_class(set, item, error);
    if (item[0] == '/')
        return add_pattern(set, item + 1, error);
    if (read_number(item, &number))
        return add_number(set, number, error);
    if (label && read_number(label, &number))
        return add_label(set, number, error);
    if (strcmp(item, "all") == 0)
        add_all(set);
    else if (strcmp(item, "none") != 0)
        return add_name(set, item, error);
    return 0;
}

static int take_away(SyscallSet *set, const SyscallSet *unwanted) {
    for (size_t i = 0; i < syscall_table_size; i++)
        if (unwanted->members[i] != MEMBER_NOT)
            set->members[i] = MEMBER_NOT;

    /* `unwanted` was only added to, so if it has all nameless numbers it has no exceptions. */
    const IdList *candidates =
        set->has_all_nameless ? &unwanted->nameless_exceptions : &set->nameless_exceptions;
    IdList exceptions = {0};
    for (size_t i = 0; !unwanted->has_all_nameless && i < candidates->count; i++) {
        const uint32_t number = candidates->items[i];
        const bool stays = set->has_all_nameless || !id_list_contains(&unwanted->nameless_exceptions, number);
        if (stays && id_list_add(&exceptions, number) < 0) {
            id_list_done(&exceptions);
            return -ENOMEM;
        }
    }
    id_list_done(&set->nameless_exceptions);
    set->nameless_exceptions = exceptions;
    set->has_all_nameless &= !unwanted->has_all_nameless;
    return 0;
}

static bool has_everything(const SyscallSet *set) {
    return set->has_all_nameless && set->nameless_exceptions.count == 0 &&
           !memchr(set->members, MEMBER_NOT, syscall_table_size);
}

/* Splits both texts into one list, in which the items from `*ret_n_wanted` on are to be taken away. */
static int split_items(const char *include, const char *exclude, StringList *items, size_t *ret_n_wanted,
                       Error *error) {
    if (string_list_split(items, include ? include : "", LIST_SEPARATORS) < 0)
        return error_no_memory(error);
    if (items->count == 0 && include && strchr(include, ','))
        return unknown_syscall(error, "the set '%.64s' names no syscall; leave it out to mean all of them",
                               include);

    const size_t n_included = items->count;
    size_t n_wanted = 0;
    while (n_wanted < n_included && items->items[n_wanted][0] != '!')
        n_wanted++;
    if (string_list_split(items, exclude ? exclude : "", LIST_SEPARATORS) < 0)
        return error_no_memory(error);

    size_t n_patterns = 0;
    for (size_t i = 0; i < items->count; i++) {
        char *item = items->items[i];
        n_patterns += strchr(item, '/') != NULL;
        if (item[0] == '!' && i >= n_included)
            return unknown_syscall(error, "'%.64s' is negated twice; an exclusion needs no '!'", item);
        if (item[0] == '!')
            memmove(item, item + 1, strlen(item));
        if (item[strspn(item, "?")] == '\0' || item[0] == '!')
            return unknown_syscall(error, "a '!' or '?' must be followed by a syscall, as in '!futex'");
    }
    if (items->count > MAX_ITEMS || n_patterns > MAX_PATTERNS)
        return error_set(error, E2BIG, "limit", "a set of syscalls may have %d items, %d of them patterns",
                         MAX_ITEMS, MAX_PATTERNS);
    *ret_n_wanted = n_wanted;
    return 0;
}

int syscall_set_parse(const char *include, const char *exclude, SyscallSet **ret, Error *error) {
    CLEANUP(string_list_done) StringList items = {0};
    size_t n_wanted = 0;
    int r = split_items(include, exclude, &items, &n_wanted, error);
    if (r < 0)
        return r;

    CLEANUP(syscall_set_freep) SyscallSet *set = set_new();
    CLEANUP(syscall_set_freep) SyscallSet *unwanted = set_new();
    CLEANUP(buffer_done) Buffer text = {0};
    if (!set || !unwanted)
        return error_no_memory(error);
    if (n_wanted == 0)
        add_all(set);

    for (size_t i = 0; i < items.count; i++) {
        const char *item = items.items[i];
        const size_t n_marks = strspn(item, "?");
        /* An optional item needs no message, and the nearest match is slow to find a thousand times. */
        r = add_item(i < n_wanted ? set : unwanted, item + n_marks, n_marks == 0 ? error : NULL);
        if (r == -ENOMEM)
            return error_no_memory(error);
        if (r < 0 && n_marks == 0)
            return r;
        buffer_printf(&text, "%s%s%s", i > 0 ? "," : "", i == n_wanted ? "!" : "", item);
    }

    set->text = buffer_take(&text);
    if (!set->text || take_away(set, unwanted) < 0)
        return error_no_memory(error);
    *ret = has_everything(set) ? NULL : TAKE_PTR(set);
    return 0;
}

int syscall_set_copy(const SyscallSet *set, SyscallSet **ret) {
    if (!set) {
        *ret = NULL;
        return 0;
    }

    CLEANUP(syscall_set_freep) SyscallSet *copy = set_new();
    if (!copy)
        return -ENOMEM;
    copy->text = strdup(set->text);
    if (!copy->text || id_list_copy(&set->nameless_exceptions, &copy->nameless_exceptions) < 0)
        return -ENOMEM;
    copy->has_all_nameless = set->has_all_nameless;
    memcpy(copy->members, set->members, syscall_table_size);
    *ret = TAKE_PTR(copy);
    return 0;
}

bool syscall_set_equal(const SyscallSet *a, const SyscallSet *b) {
    if (!a || !b)
        return a == b;
    for (size_t i = 0; i < syscall_table_size; i++)
        if ((a->members[i] == MEMBER_NOT) != (b->members[i] == MEMBER_NOT))
            return false;
    return a->has_all_nameless == b->has_all_nameless &&
           id_list_equal(&a->nameless_exceptions, &b->nameless_exceptions);
}

static Membership membership(const SyscallSet *set, Abi abi, int64_t number) {
    if (!set)
        return MEMBER_IMPLIED;

    const Syscall *call = syscall_by_number(abi, number);
    if (call)
        return set->members[call - syscall_table];

    const bool listed = number >= INT32_MIN && number <= UINT32_MAX &&
                        id_list_contains(&set->nameless_exceptions, (uint32_t)number);
    if (set->has_all_nameless)
        return listed ? MEMBER_NOT : MEMBER_IMPLIED;
    return listed ? MEMBER_NAMED : MEMBER_NOT;
}

bool syscall_set_contains(const SyscallSet *set, Abi abi, int64_t number) {
    return membership(set, abi, number) != MEMBER_NOT;
}

bool syscall_set_names(const SyscallSet *set, Abi abi, int64_t number) {
    return membership(set, abi, number) == MEMBER_NAMED;
}

bool syscall_set_has_nameless(const SyscallSet *set) {
    return !set || set->has_all_nameless || set->nameless_exceptions.count > 0;
}

const char *syscall_set_text(const SyscallSet *set) {
    return set ? set->text : "all";
}
