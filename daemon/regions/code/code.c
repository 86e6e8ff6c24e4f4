#include "daemon/regions/code/code.h"

#include <inttypes.h>

#include "daemon/regions/places.h"

#define CODE_BYTES_MAX (1 << 20)

void code_done(Code *code) {
    free(code->items);
    *code = (Code){0};
}

static int compare_address(const void *address, const void *instruction) {
    return ORDER(*(const uint64_t *)address, ((const Instruction *)instruction)->address);
}

Instruction *code_at(const Code *code, uint64_t address) {
    Instruction *found = bsearch(&address, code->items, code->count, sizeof(Instruction), compare_address);
    if (found)
        return found;
    address--;
    found = bsearch(&address, code->items, code->count, sizeof(Instruction), compare_address);
    return found && found->is_locked ? found : NULL;
}

static int uncertain(const Binary *binary, const char *why, uint64_t address, Error *error) {
    return bad_region(error,
                      "%s at 0x%" PRIx64 " in %.200s, so no place in it is certain to be safe for a probe. "
                      "Use a pair of lines or of USDT probes, or a caller",
                      why, address, binary->path);
}

int code_read(const Binary *binary, const Binary *debug, uint64_t address, Code *ret, Error *error) {
    CLEANUP(code_done) Code code = {0};
    uint64_t offset = 0;
    uint64_t last = 0;

    if (!code_find_extent(binary, debug, address, &code) || code.end - code.start > CODE_BYTES_MAX ||
        !binary_offset(binary, code.start, SHF_EXECINSTR, &offset) ||
        !binary_offset(binary, code.end - 1, SHF_EXECINSTR, &last) ||
        last - offset != code.end - 1 - code.start)
        return uncertain(binary, "nothing gives a size of up to 1 MiB for the function", address, error);

    const size_t size = code.end - code.start;
    AUTO_FREE uint8_t *bytes = malloc(size);
    code.items = calloc(size, sizeof(Instruction));
    if (!bytes || !code.items)
        return error_no_memory(error);
    const size_t decoded = pread(binary->fd, bytes, size, (off_t)offset) == (ssize_t)size
                               ? decode(bytes, binary_is_native(binary), &code)
                               : 0;
    if (decoded < size)
        return uncertain(binary, "the function has an unknown instruction", code.start + decoded, error);

    for (const Instruction *one = code.items; one < code.items + code.count; one++)
        if (has_target(one) && code_covers(&code, one->target) && !code_at(&code, one->target))
            return uncertain(binary, "the function has data, or a jump into an instruction,", one->address,
                             error);
    *ret = code;
    code = (Code){0};
    return 0;
}

TrapKind code_trap_at(const Binary *binary, uint64_t offset) {
    uint8_t bytes[TRAP_BYTES] = {0};
    return pread(binary->fd, bytes, sizeof(bytes), (off_t)offset) > 0 ? decode_trap(bytes) : TRAP_STEPPED;
}
