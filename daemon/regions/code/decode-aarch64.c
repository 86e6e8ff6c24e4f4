/* All instructions have four bytes, so only the few that change the flow need to be known. A disassembler
 * would stop at each one that is newer than itself. */

#include <string.h>

#include "daemon/regions/code/code.h"

#define NOP 0xd503201f

static const struct {
    uint32_t mask;
    uint32_t value;
    Flow flow;
    unsigned shift; /* of the offset to the target */
    unsigned bits;
} forms[] = {
    {0xfc000000, 0x14000000, FLOW_JUMP, 0, 26},                                              /* b */
    {0xff000000, 0x54000000, FLOW_BRANCH, 5, 19},                                            /* b.cond */
    {0x7e000000, 0x34000000, FLOW_BRANCH, 5, 19},                                            /* cbz, cbnz */
    {0x7e000000, 0x36000000, FLOW_BRANCH, 5, 14},                                            /* tbz, tbnz */
    {0xfc000000, 0x94000000, FLOW_CALL, 0, 0},                                               /* bl */
    {0xfeff0000, 0xd63f0000, FLOW_CALL, 0, 0},                                               /* blr */
    {0xfeff0000, 0xd61f0000, FLOW_POINTER, 0, 0},                                            /* br */
    {0xffff0000, 0xd65f0000, FLOW_RETURN, 0, 0},  {0xffe0001f, 0xd4200000, FLOW_STOP, 0, 0}, /* brk */
    {0xffff0000, 0x00000000, FLOW_STOP, 0, 0},                                               /* udf */
};

static Instruction describe(uint32_t word, uint64_t address) {
    Instruction ret = {.address = address, .is_nop = word == NOP};

    for (size_t i = 0; i < ARRAY_SIZE(forms); i++)
        if ((word & forms[i].mask) == forms[i].value) {
            const uint64_t field = word >> forms[i].shift & ((1U << forms[i].bits) - 1);
            const uint64_t sign = (UINT64_C(1) << forms[i].bits) / 2;
            ret.flow = forms[i].flow;
            ret.target = address + ((field ^ sign) - sign) * sizeof(word);
        }
    return ret;
}

static bool loads_literal(uint32_t word) {
    return (word & 0x3b000000) == 0x18000000;
}

/* A tail call goes through x16 or x17, for the sake of branch protection, or follows no arithmetic. */
static bool jumps_by_table(uint32_t word, uint32_t before) {
    const unsigned target = word >> 5 & 0x1f;
    const bool adds_registers = (before & 0xff000000) == 0x8b000000;
    const bool loads_by_index = (before & 0xffe00c00) == 0xf8600800;
    return target != 16 && target != 17 && (adds_registers || loads_by_index);
}

size_t decode(const uint8_t *bytes, UNUSED bool is_64_bit, Code *code) {
    uint32_t before = 0;
    size_t at = 0;

    for (uint32_t word; code->start % sizeof(word) == 0 && at + sizeof(word) <= code->end - code->start;
         at += sizeof(word), before = word) {
        memcpy(&word, bytes + at, sizeof(word));
        Instruction *own = &code->items[code->count++];
        *own = describe(word, code->start + at);
        code->has_data |= loads_literal(word);
        if (own->flow == FLOW_POINTER && jumps_by_table(word, before))
            own->flow = FLOW_TABLE;
    }
    return at;
}

/* The kernel simulates all that depends on its own address. */
TrapKind decode_trap(const uint8_t bytes[static TRAP_BYTES]) {
    uint32_t word = 0;

    memcpy(&word, bytes, sizeof(word));
    if (word == NOP)
        return TRAP_NOP;
    const bool takes_address = (word & 0x1f000000) == 0x10000000 || loads_literal(word);
    return takes_address || describe(word, 0).flow != FLOW_NEXT ? TRAP_EMULATED : TRAP_STEPPED;
}
