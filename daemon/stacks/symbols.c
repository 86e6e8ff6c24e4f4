#include "daemon/stacks/symbols.h"

#include <string.h>

#include "daemon/bpf/stack-ring.h"
#include "daemon/store/row.h"
#include "lib/util/text.h"

#define ADDRESSES_MAX 16384
/* More than a kernel has functions. */
#define NAMES_MAX 262144
#define BPF_TAG_LENGTH 16

typedef struct Name {
    UT_hash_handle hh;
    FrameRole role;
    char text[];
} Name;

typedef struct Address {
    UT_hash_handle hh;
    uint64_t address;
    Frame frame;
} Address;

struct Symbols {
    const Probe *probe;
    Name *names;
    Address *built_in;
    Address *loaded;
};

static const Frame unknown = {"[unknown]", ROLE_PLAIN};

Symbols *symbols_new(const Probe *probe) {
    Symbols *symbols = calloc(1, sizeof(Symbols));
    if (symbols)
        symbols->probe = probe;
    return symbols;
}

static void forget(Address **table) {
    HASH_FREE_ALL(*table);
}

void symbols_free(Symbols *symbols) {
    HASH_FREE_ALL(symbols->names);
    forget(&symbols->built_in);
    forget(&symbols->loaded);
    free(symbols);
}

void symbols_forget_loaded(Symbols *symbols) {
    forget(&symbols->loaded);
}

/* Drops what differs from one build or load to the next: a compiler's ".isra.0", a program's tag. */
static void simplify(const char *name, char ret[static SYMBOL_SIZE]) {
    const char *tag = text_after_prefix(name, "bpf_prog_");
    const char *padding = text_after_prefix(name, "__pfx_");

    if (tag && strspn(tag, "0123456789abcdef") >= BPF_TAG_LENGTH)
        snprintf(ret, SYMBOL_SIZE, "bpf_prog%s", tag + BPF_TAG_LENGTH);
    else if (text_after_prefix(name, "bpf_trampoline_"))
        snprintf(ret, SYMBOL_SIZE, "bpf_trampoline");
    else {
        name = padding ? padding : name;
        snprintf(ret, SYMBOL_SIZE, "%.*s%s", (int)strcspn(name, ". "), name, strchrnul(name, ' '));
    }
}

static Frame keep_name(Symbols *symbols, const char *printed) {
    char text[SYMBOL_SIZE];
    Name *name;

    if (text_after_prefix(printed, "0x"))
        return unknown;
    simplify(printed, text);
    HASH_FIND_STR(symbols->names, text, name);
    if (name)
        return (Frame){name->text, name->role};

    name = HASH_COUNT(symbols->names) < NAMES_MAX ? calloc(1, sizeof(Name) + strlen(text) + 1) : NULL;
    if (!name)
        return unknown;
    memcpy(name->text, text, strlen(text));
    /* In a function's first instructions the unwinder skips its caller, so any of the probe's may come first.
     */
    const char *function = text_after_prefix(text, "bpf_prog_");
    name->role =
        function && probe_has_function(symbols->probe, function) ? ROLE_OWN_PROGRAM : frame_role(text);
    HASH_ADD_STR(symbols->names, text, name);
    if (name->hh.tbl)
        return (Frame){name->text, name->role};
    free(name);
    return unknown;
}

static const Address *look_up(const Address *table, uint64_t address) {
    const Address *found;
    HASH_FIND(hh, table, &address, sizeof(address), found);
    return found;
}

Frame symbols_find(Symbols *symbols, uint64_t address) {
    const Address *known = look_up(symbols->built_in, address) ?: look_up(symbols->loaded, address);
    if (known)
        return known->frame;

    const char *printed = probe_name_address(symbols->probe, address);
    const Frame frame = keep_name(symbols, printed);
    const bool is_loaded =
        frame.name == unknown.name || strchr(printed, '[') || text_after_prefix(printed, "bpf_");
    Address **table = is_loaded ? &symbols->loaded : &symbols->built_in;
    if (HASH_COUNT(*table) == ADDRESSES_MAX)
        forget(table);

    Address *entry = malloc(sizeof(Address));
    if (!entry)
        return frame;
    *entry = (Address){.address = address, .frame = frame};
    HASH_ADD(hh, *table, address, sizeof(address), entry);
    if (!entry->hh.tbl)
        free(entry);
    return frame;
}
