#include "unwind/code.h"

static bool is_described(const struct binary *binary, const struct function_range *range)
{
    return range &&
           (!binary_info(binary)->has_probes || binary_has_probes_in(binary, range->function));
}

bool code_doubts_place(struct code code, place at, enum doubt *doubt)
{
    if (at >= NOT_CODE)
        return false;
    const struct function_range *range = binary_range_at(code.binary, code.start + at);
    if (code_kind(code, at) != INSTRUCTION_NONE) {
        *doubt = DOUBT_UNDESCRIBED_CODE;
        return !is_described(code.binary, range);
    }
    if (!range)
        return false;
    *doubt = binary_near_unknown_instruction(code.binary, code.start + at)
                 ? DOUBT_UNKNOWN_INSTRUCTION
                 : DOUBT_MID_INSTRUCTION;
    return true;
}

place code_call_before(struct code code, place at)
{
    uint64_t before;
    if (!binary_instruction_before(code.binary, code.start + at, &before) ||
        binary_instruction(code.binary, before).kind != INSTRUCTION_CALL)
        return NOWHERE;
    return (place)(before - code.start);
}

enum range_fate code_range_fate(struct code code, place first, place last)
{
    if (first == EXTERNAL || last == EXTERNAL)
        return RANGE_HALF_OUTSIDE;
    if (first > last)
        return RANGE_BACKWARD;
    for (uint64_t at = code.start + first; at < code.start + last;) {
        struct instruction instruction = binary_instruction(code.binary, at);
        switch (instruction.kind) {
        case INSTRUCTION_CALL:
        case INSTRUCTION_RETURN:
        case INSTRUCTION_DIRECT_JUMP:
            return RANGE_CROSSES_BRANCH;
        case INSTRUCTION_NONE:
            at = binary_instruction_from(code.binary, at);
            break;
        default:
            at += instruction.length;
        }
    }
    return RANGE_USED;
}

static bool starts_range(struct binary *binary, uint64_t address)
{
    const struct function_range *range = binary_range_at(binary, address);
    return range && range->start == address;
}

bool code_in_prolog_or_epilog(struct code code, place at)
{
    uint64_t address = code.start + at, before;
    uint64_t after = binary_instruction_from(code.binary, address + 1);
    return code_kind(code, at) == INSTRUCTION_RETURN ||
           binary_instruction(code.binary, after).kind == INSTRUCTION_RETURN ||
           starts_range(code.binary, address) ||
           (binary_instruction_before(code.binary, address, &before) &&
            starts_range(code.binary, before));
}
