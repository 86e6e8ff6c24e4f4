#pragma once

/* Machine code, decoded. A probe inside an instruction would corrupt every process that runs the file, so
 * code is only ever decoded from the start of a function to its end, and must come out even. */

#include "bpf/shared/regions.h"
#include "daemon/regions/binary.h"

typedef enum Flow {
    FLOW_NEXT,
    FLOW_CALL,
    FLOW_BRANCH,  /* to `target`, or on */
    FLOW_JUMP,    /* to `target` */
    FLOW_TABLE,   /* through a jump table */
    FLOW_POINTER, /* any other indirect jump */
    FLOW_RETURN,
    FLOW_STOP,
} Flow;

typedef struct Instruction {
    uint64_t address;
    uint64_t target;
    Flow flow;
    bool is_nop;
    bool is_locked; /* glibc jumps over the prefix */
    bool is_reached;
    bool is_followed;
} Instruction;

/* A function, or a part that the compiler has moved out of one. */
typedef struct Code {
    uint64_t start;
    uint64_t end;
    bool has_handlers; /* for exceptions, to which nothing jumps */
    bool has_data;     /* it reads from among its own bytes */
    Instruction *items;
    size_t count;
} Code;

/* extent.c: sets the first three members for the code around an address, from the symbols of either file or
 * the unwind tables. `debug` may be NULL. */
bool code_find_extent(const Binary *binary, const Binary *debug, uint64_t address, Code *ret);

/* Fails with "bad-region". */
int code_read(const Binary *binary, const Binary *debug, uint64_t address, Code *ret, Error *error);
void code_done(Code *code);
/* The instruction that a jump to the address gets to; NULL if that is not the start of one. */
Instruction *code_at(const Code *code, uint64_t address);

static inline bool code_covers(const Code *code, uint64_t address) {
    return address >= code->start && address < code->end;
}

static inline bool has_target(const Instruction *instruction) {
    return instruction->flow == FLOW_BRANCH || instruction->flow == FLOW_JUMP;
}

#define TRAP_BYTES 5

/* How the kernel will get past a probe at this offset of the file; TRAP_KINDS if it may not. */
TrapKind code_trap_at(const Binary *binary, uint64_t offset);

/* decode-ARCHITECTURE.c: adds the instructions of `code`, whose bytes these are. Returns how many bytes it
 * has understood. */
size_t decode(const uint8_t *bytes, bool is_64_bit, Code *code);
TrapKind decode_trap(const uint8_t bytes[static TRAP_BYTES]);
