#include <capstone/capstone.h>

#include "daemon/regions/code/code.h"

#define VEX2 0xc5
#define VEX3 0xc4
#define EVEX 0x62

/* Capstone 4 gets the length wrong for an EVEX instruction on registers that sets its own rounding. */
static bool is_misread(const cs_insn *own) {
    const uint8_t *bytes = own->bytes;
    return own->size >= 6 && bytes[0] == EVEX && (bytes[3] & 0x10) && bytes[5] >> 6 == 3;
}

static bool refers_into(const cs_insn *own, const Code *code) {
    const cs_x86 *detail = &own->detail->x86;

    for (const cs_x86_op *operand = detail->operands; operand < detail->operands + detail->op_count;
         operand++) {
        if (operand->type != X86_OP_MEM)
            continue;
        const uint64_t base = operand->mem.base == X86_REG_RIP ? own->address + own->size : 0;
        const uint64_t address = base + (uint64_t)operand->mem.disp;
        if ((base != 0 || operand->mem.base == X86_REG_INVALID) && address != code->start &&
            code_covers(code, address))
            return true;
    }
    return false;
}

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
        if (is_misread(own)) {
            address = own->address;
            break;
        }
        code->has_data |= refers_into(own, code);
        code->items[code->count++] = describe(handle, own, since_add < 3);
        const bool adds_registers = own->id == X86_INS_ADD && own->detail->x86.operands[1].type != X86_OP_IMM;
        since_add = adds_registers ? 0 : since_add + 1;
    }
    if (own)
        cs_free(own, 1);
    cs_close(&handle);
    return address - code->start;
}

static bool is_short_branch(uint8_t opcode) {
    return (opcode & 0xf0) == 0x70 || opcode == 0xe8 || opcode == 0xe9 || opcode == 0xeb;
}

/* The kernel emulates pushes of a register, and relative jumps and calls. Some go by the opcode alone,
 * whatever VEX prefix it has. */
TrapKind decode_trap(const uint8_t bytes[static TRAP_BYTES]) {
    const uint8_t first = bytes[0];

    if (first == 0x90)
        return TRAP_NOP;
    if (first == VEX2 || first == VEX3 || first == EVEX) {
        const uint8_t opcode = bytes[first == VEX2 ? 2 : first == VEX3 ? 3 : 4];
        return is_short_branch(opcode) || opcode == 0x90 || opcode == 0x0f ? TRAP_KINDS : TRAP_STEPPED;
    }
    const bool pushes = (bytes[first == 0x41] & 0xf8) == 0x50;
    const bool branches = is_short_branch(first) || (first == 0x0f && (bytes[1] & 0xf0) == 0x80);
    return pushes || branches ? TRAP_EMULATED : TRAP_STEPPED;
}
