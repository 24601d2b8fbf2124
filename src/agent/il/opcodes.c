#include "agent/il/opcodes.h"

/* The size of each opcode's operand. `-` is no instruction, and `s` a switch. */
static const char one_byte[] = "0000000000000011" /* 0x00 */
                               "1111000000000001"
                               "4848-00444011111"
                               "1111111144444444"
                               "44444s0000000000" /* 0x40 */
                               "0000000000000000"
                               "0000000000000004"
                               "4444440--4044444"
                               "4400000000004404" /* 0x80 */
                               "0000000000000000"
                               "000444----------"
                               "---00000000-----"
                               "--40--4---------" /* 0xc0 */
                               "4000000000000410"
                               "0";
static const char two_byte[] = "00000044-2222220"
                               "-0100440010-400";

/* What each does to the stack: `p` pushes, `c` consumes, and `t` does both. After an `e`, which is
 * a call, a `nop` or the end of a run of code, the stack does not matter. A prefix counts as
 * pushing, since nothing can come after it by itself. */
static const char one_byte_uses[] = "eeppppppppccccpp" /* 0x00 */
                                    "cppcpppppppppppp"
                                    "pppp-tceeeeecccc"
                                    "cccccccceccccccc"
                                    "cccccctttttttttt" /* 0x40 */
                                    "tccccccctttttttt"
                                    "ttttttttttttttte"
                                    "ctpettt--tettcpp"
                                    "cctttttttttttttt" /* 0x80 */
                                    "tttttttttttccccc"
                                    "ccctct----------"
                                    "---tttttttt-----"
                                    "--tt--t---------" /* 0xc0 */
                                    "pttttttttttteeec"
                                    "t";
static const char two_byte_uses[] = "ptttttpt-ppcppct"
                                    "-epppcpccpe-ptp";

_Static_assert(sizeof one_byte == sizeof one_byte_uses && sizeof two_byte == sizeof two_byte_uses,
               "the tables are of the same opcodes");

static int look_up(uint16_t opcode, const char *of_one_byte, const char *of_two_bytes)
{
    if (opcode >> 8)
        return (opcode & 0xff) < sizeof two_byte - 1 ? of_two_bytes[opcode & 0xff] : '-';
    return opcode < sizeof one_byte - 1 ? of_one_byte[opcode] : '-';
}

static int operand_size(uint16_t opcode)
{
    return look_up(opcode, one_byte, two_byte);
}

bool il_may_start_statement(uint16_t before, uint16_t opcode)
{
    int first = look_up(before, one_byte_uses, two_byte_uses);
    int second = look_up(opcode, one_byte_uses, two_byte_uses);
    return first == 'e' || (first != 'p' && first != 't' && second != 'c' && second != 't');
}

bool il_read(struct reader *from, struct il_instruction *out)
{
    if (!from->left)
        return false;
    uint16_t opcode = reader_byte(from);
    if (opcode == 0xfe)
        opcode = 0xfe00 | reader_byte(from);
    int size = operand_size(opcode);
    if (size == '-')
        return reader_fail(from);
    struct reader peek = *from;
    uint64_t bytes = size == 's' ? 4 + 4 * reader_fixed(&peek, 4) : (uint64_t)(size - '0');
    *out = (struct il_instruction){opcode, reader_take(from, bytes), (size_t)bytes};
    return !from->failed;
}

uint16_t il_long_branch(uint16_t opcode)
{
    if (opcode >= IL_FIRST_SHORT_BRANCH && opcode < IL_FIRST_LONG_BRANCH)
        return opcode + (IL_FIRST_LONG_BRANCH - IL_FIRST_SHORT_BRANCH);
    if (opcode >= IL_FIRST_LONG_BRANCH && opcode < IL_SWITCH)
        return opcode;
    return opcode == IL_LEAVE || opcode == IL_LEAVE_S ? IL_LEAVE : 0;
}

void il_add(struct buffer *code, enum il_opcode opcode, uint64_t operand)
{
    if (opcode >> 8)
        buffer_add_byte(code, 0xfe);
    buffer_add_byte(code, (uint8_t)opcode);
    buffer_add_fixed(code, operand, (size_t)(operand_size((uint16_t)opcode) - '0'));
}
