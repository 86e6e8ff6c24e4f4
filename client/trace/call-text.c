#include "client/trace/call-text.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

#include "lib/syscalls/errno-name.h"
#include "lib/syscalls/syscall-traits.h"
#include "lib/util/text.h"

/* The types of arguments are not known. Below this a number is likely a count or a descriptor. */
#define DECIMAL_MAX 0x10000

static SyscallTraits traits_of(const Record *record) {
    /* Finding a name is a search, and most calls are of a few. */
    static struct {
        char name[32];
        Abi abi;
        SyscallTraits traits;
    } cache[128];

    Abi abi = host_abi(0);
    for (size_t i = 1; record->abi && i < host_abi_count(); i++)
        if (strcmp(abi_name(host_abi(i)), record->abi) == 0)
            abi = host_abi(i);
    size_t slot = 0;
    for (const char *c = record->syscall; *c; c++)
        slot = (slot * 31 + (unsigned char)*c) % ARRAY_SIZE(cache);

    if (!*record->syscall || cache[slot].abi != abi || strcmp(cache[slot].name, record->syscall) != 0) {
        snprintf(cache[slot].name, sizeof(cache[slot].name), "%s", record->syscall);
        cache[slot].abi = abi;
        cache[slot].traits = syscall_traits(abi, syscall_number(abi, record->syscall));
    }
    return cache[slot].traits;
}

static void add_argument(Buffer *line, const Record *record, const SyscallTraits *traits, int position) {
    const char *hex = record->arguments[position];
    const uint64_t value = strtoull(hex, NULL, 16);
    const int32_t low = (int32_t)value;
    /* An int fills its register with zeros or with its sign. */
    const bool is_int = value <= UINT32_MAX || (int64_t)value == low;
    const char *op = position == traits->op_argument
                         ? syscall_op_name(record->syscall, (uint32_t)value & traits->op_mask)
                         : NULL;

    if (position == traits->path_argument && record->path)
        text_add_quoted(line, record->path);
    else if (op && (uint32_t)value & ~traits->op_mask)
        buffer_printf(line, "%s|%#" PRIx32, op, (uint32_t)value & ~traits->op_mask);
    else if (op)
        buffer_add(line, op);
    else if (is_int && low == AT_FDCWD && traits->path_argument >= 0)
        buffer_add(line, "AT_FDCWD");
    else if (value == 0)
        buffer_add(line, "0");
    else if (is_int && low >= -ERRNO_MAX && low <= DECIMAL_MAX)
        buffer_printf(line, "%" PRId32, low);
    else
        text_add_inert(line, hex);
    if (position == traits->fd_argument && record->file) {
        buffer_add(line, "<");
        text_add_escaped(line, record->file, "<>\\");
        buffer_add(line, ">");
    }
}

static void add_result(Buffer *line, const Record *record) {
    const char *result = record->result ? record->result : "ok";

    buffer_add(line, ") = ");
    if (strcmp(result, "ok") != 0) {
        const bool returned = strcmp(result, "interrupted") != 0 && strcmp(result, "no-return") != 0;
        buffer_add(line, returned ? "-1 " : "? ");
        text_add_inert(line, result);
    } else if (record->returned && strlen(record->returned) > strlen("4294967295"))
        buffer_printf(line, "%#llx", strtoull(record->returned, NULL, 10));
    else
        text_add_inert(line, record->returned ? record->returned : "?");
}

void call_add_text(Buffer *line, const Record *record) {
    if (!record->syscall)
        return;
    const SyscallTraits traits = traits_of(record);

    text_add_inert(line, record->syscall);
    buffer_add(line, "(");
    for (int i = 0; i < MIN(traits.n_arguments, RECORD_ARGUMENTS) && record->arguments[i]; i++) {
        buffer_add(line, i > 0 ? ", " : "");
        add_argument(line, record, &traits, i);
    }
    add_result(line, record);
    if (record->abi && strcmp(record->abi, abi_name(host_abi(0))) != 0) {
        buffer_add(line, " (");
        text_add_inert(line, record->abi);
        buffer_add(line, ")");
    }
}
