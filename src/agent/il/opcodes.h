/* IL instructions (ECMA-335, III): reading any, and writing the few that we need. */
#ifndef AGENT_IL_OPCODES_H
#define AGENT_IL_OPCODES_H

#include "base/buffer.h"
#include "base/reader.h"

/* A two-byte opcode is 0xfe00 plus its second byte. */
enum il_opcode {
    IL_NOP = 0x00,
    IL_LDARG_S = 0x0e,
    IL_LDARGA_S = 0x0f,
    IL_LDC_I4 = 0x20,
    IL_LDC_I8 = 0x21,
    IL_DUP = 0x25,
    IL_POP = 0x26,
    IL_JMP = 0x27,
    IL_CALL = 0x28,
    IL_CALLI = 0x29,
    IL_RET = 0x2a,
    IL_FIRST_SHORT_BRANCH = 0x2b,
    IL_BRFALSE_S = 0x2c,
    IL_FIRST_LONG_BRANCH = 0x38, /* in the same order as the short ones */
    IL_BRFALSE = 0x39,
    IL_BRTRUE = 0x3a,
    IL_SWITCH = 0x45,
    IL_ADD = 0x58,
    IL_CALLVIRT = 0x6f,
    IL_MKREFANY = 0xc6,
    IL_CONV_I = 0xd3,
    IL_ENDFINALLY = 0xdc,
    IL_LEAVE = 0xdd,
    IL_LEAVE_S = 0xde,
    IL_LDIND_I4 = 0x4a,
    IL_STIND_I = 0xdf,
    IL_CONV_U = 0xe0,
    IL_LDARG = 0xfe09,
    IL_LDLOC = 0xfe0c,
    IL_LDLOCA = 0xfe0d,
    IL_STLOC = 0xfe0e,
    IL_LOCALLOC = 0xfe0f,
    IL_ENDFILTER = 0xfe11,
    IL_TAIL = 0xfe14,
    IL_CONSTRAINED = 0xfe16,
    IL_RETHROW = 0xfe1a,
};

struct il_instruction {
    uint16_t opcode;
    const uint8_t *operand;
    size_t operand_bytes;
};

/* False at the end, or with `from->failed`. */
bool il_read(struct reader *from, struct il_instruction *out);

/* The long form of a branch or a leave; 0 for anything else. */
uint16_t il_long_branch(uint16_t opcode);

/* As the JIT sees it: the stack may be empty between the two, or a call or a run of code ends. */
bool il_may_start_statement(uint16_t before, uint16_t opcode);

/* Writes as many bytes of `operand` as the opcode takes. Not for a switch. */
void il_add(struct buffer *code, enum il_opcode opcode, uint64_t operand);

#endif
