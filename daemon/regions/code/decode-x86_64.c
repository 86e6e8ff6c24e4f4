#include <capstone/capstone.h>

#include "daemon/regions/code/code.h"

/* Compilers index a table in the jump itself, or add its entry to a base just before. */
static Flow indirect_flow(const cs_x86_op *operand, bool follows_add) {
    if (operand->type == X86_OP_MEM)
        return operand->mem.index != X86_REG_INVALID ? FLOW_TABLE : FLOW_POINTER;
    return follows_add ? FLOW_TABLE : FLOW_POINTER;
}

static Instruction describe(csh handle, const cs_insn *own, bool follows_add) {
    const cs_x86_op *operand = &own->detail->x86.operands[0];
    Instruction ret = {
        .address = own->address, .is_nop = own->id == X86_INS_NOP, .is_locked = own->bytes[0] == 0xf0};

    if (own->id == X86_INS_RET)
        ret.flow = FLOW_RETURN;
    else if (own->id == X86_INS_UD2 || own->id == X86_INS_HLT || own->id == X86_INS_INT3)
        ret.flow = FLOW_STOP;
    else if (cs_insn_group(handle, own, CS_GRP_CALL))
        ret.flow = FLOW_CALL;
    else if (cs_insn_group(handle, own, CS_GRP_JUMP) && operand->type != X86_OP_IMM)
        ret.flow = indirect_flow(operand, follows_add);
    else if (cs_insn_group(handle, own, CS_GRP_JUMP) || cs_insn_group(handle, own, CS_GRP_BRANCH_RELATIVE)) {
        ret.flow = own->id == X86_INS_JMP ? FLOW_JUMP : FLOW_BRANCH;
        ret.target = (uint64_t)operand->imm;
    }
    return ret;
}

size_t decode(const uint8_t *bytes, bool is_64_bit, Code *code) {
    uint64_t address = code->start;
    size_t left = code->end - code->start;
    unsigned since_add = UINT8_MAX;
    csh handle = 0;

    if (cs_open(CS_ARCH_X86, is_64_bit ? CS_MODE_64 : CS_MODE_32, &handle) != CS_ERR_OK)
        return 0;
    cs_option(handle, CS_OPT_DETAIL, CS_OPT_ON);
    cs_insn *own = cs_malloc(handle);
    while (own && left > 0 && cs_disasm_iter(handle, &bytes, &left, &address, own)) {
        code->items[code->count++] = describe(handle, own, since_add < 3);
        const bool adds_registers = own->id == X86_INS_ADD && own->detail->x86.operands[1].type != X86_OP_IMM;
        since_add = adds_registers ? 0 : since_add + 1;
    }
    if (own)
        cs_free(own, 1);
    cs_close(&handle);
    return address - code->start;
}

/* The kernel emulates pushes of a register, and relative jumps and calls. */
TrapKind decode_trap(const uint8_t bytes[static 4]) {
    const uint8_t first = bytes[0];

    if (first == 0x90)
        return TRAP_NOP;
    const bool pushes = (bytes[first == 0x41] & 0xf8) == 0x50;
    const bool branches = (first & 0xf0) == 0x70 || (first == 0x0f && (bytes[1] & 0xf0) == 0x80) ||
                          first == 0xe8 || first == 0xe9 || first == 0xeb;
    return pushes || branches ? TRAP_EMULATED : TRAP_STEPPED;
}
