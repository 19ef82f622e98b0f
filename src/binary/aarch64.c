// AArch64 instructions are all four bytes long, so only branches need decoding. Any other word is
// a plain instruction, which keeps extensions that we have never heard of countable.
#include "binary/decoder.h"

#include <inttypes.h>

enum { WORD = 4 };

static const struct branch_form {
    uint32_t mask, bits;
    uint8_t kind;
    uint8_t shift, width; // Of the displacement, which is signed and in words. Width 0: none.
} branch_forms[] = {
    {0xfc000000, 0x14000000, INSTRUCTION_DIRECT_JUMP, 0, 26},      // b
    {0xfc000000, 0x94000000, INSTRUCTION_CALL, 0, 26},             // bl
    {0xff000000, 0x54000000, INSTRUCTION_CONDITIONAL_JUMP, 5, 19}, // b.cond, bc.cond
    {0x7e000000, 0x34000000, INSTRUCTION_CONDITIONAL_JUMP, 5, 19}, // cbz, cbnz
    {0x7e000000, 0x36000000, INSTRUCTION_CONDITIONAL_JUMP, 5, 14}, // tbz, tbnz
    {0x7e000000, 0x74000000, INSTRUCTION_CONDITIONAL_JUMP, 5, 9},  // cbgt, cbbeq and the like
    {0xfffffc1f, 0xd61f0000, INSTRUCTION_INDIRECT_JUMP, 0, 0},     // br
    {0xfefff800, 0xd61f0800, INSTRUCTION_INDIRECT_JUMP, 0, 0},     // braa, brab, braaz, brabz
    {0xfffffc1f, 0xd63f0000, INSTRUCTION_CALL, 0, 0},              // blr
    {0xfefff800, 0xd63f0800, INSTRUCTION_CALL, 0, 0},              // blraa, blrab, blraaz, blrabz
    {0xfffffc1f, 0xd65f0000, INSTRUCTION_RETURN, 0, 0},            // ret
    {0xfffffbe0, 0xd65f0be0, INSTRUCTION_RETURN, 0, 0},            // retaa, retab, retaasppcr
    {0xffc0001f, 0x5500001f, INSTRUCTION_RETURN, 0, 0},            // retaasppc, retabsppc
    {0xffdfffff, 0xd69f03e0, INSTRUCTION_RETURN, 0, 0},            // eret, drps
    {0xfffffbff, 0xd69f0bff, INSTRUCTION_RETURN, 0, 0},            // eretaa, eretab
};

static bool is_in_branch_group(uint32_t word)
{
    return (word & 0x1c000000) == 0x14000000;
}

struct decoded aarch64_decode(struct bytes code)
{
    struct cursor c = cursor_at(code, 0);
    uint32_t word = cursor_u32(&c);
    struct decoded decoded = {
        .instruction = {c.overrun ? INSTRUCTION_NONE : INSTRUCTION_PLAIN, WORD}};
    for (size_t i = 0; is_in_branch_group(word) && i < COUNT_OF(branch_forms); i++) {
        const struct branch_form *form = &branch_forms[i];
        if ((word & form->mask) != form->bits)
            continue;
        decoded.instruction.kind = form->kind;
        decoded.has_target = form->width;
        if (form->width) {
            int64_t sign = (int64_t)1 << (form->width - 1);
            int64_t field = word >> form->shift & (2 * sign - 1);
            decoded.displacement = ((field ^ sign) - sign) * WORD;
        }
        break;
    }
    return decoded;
}

void aarch64_spell(struct bytes code, uint64_t address, struct buffer *out)
{
    static const char *const remarks[] = {
        [INSTRUCTION_CONDITIONAL_JUMP] = "branch", [INSTRUCTION_DIRECT_JUMP] = "jump",
        [INSTRUCTION_INDIRECT_JUMP] = "jump",      [INSTRUCTION_CALL] = "call",
        [INSTRUCTION_RETURN] = "return",
    };
    struct cursor c = cursor_at(code, 0);
    buffer_printf(out, ".inst\t0x%08" PRIx32, cursor_u32(&c));
    struct decoded decoded = aarch64_decode(code);
    if (remarks[decoded.instruction.kind])
        buffer_printf(out, " // %s", remarks[decoded.instruction.kind]);
    if (decoded.has_target)
        buffer_printf(out, " 0x%" PRIx64, address + (uint64_t)decoded.displacement);
}
