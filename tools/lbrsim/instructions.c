// What an instruction does to the flow of control, or to the chain of frame pointers.
#include "lbrsim.h"

#include <string.h>

static bool is_x86_prefix(uint8_t byte)
{
    return (byte & 0xf0) == 0x40 || (byte && strchr("\x66\x67\x2e\x3e\x64\x65\xf2\xf3", byte));
}

enum effect x86_effect(const uint8_t *bytes, size_t size)
{
    if (size == 3 && !memcmp(bytes, "\x48\x89\xe5", 3)) // mov %rsp, %rbp
        return OPENS_FRAME;
    if (size == 1 && (*bytes == 0x5d || *bytes == 0xc9)) // pop %rbp; leave
        return CLOSES_FRAME;

    for (; size > 1 && is_x86_prefix(*bytes); size--)
        bytes++;
    uint8_t opcode = bytes[0], next = size > 1 ? bytes[1] : 0;
    unsigned extension = next >> 3 & 7;
    if ((opcode & 0xf0) == 0x70 || (opcode & 0xfc) == 0xe0 ||
        (opcode == 0x0f && (next & 0xf0) == 0x80))
        return CONDITIONAL;
    if (opcode == 0xe8 || (opcode == 0xff && extension == 2))
        return CALL;
    if (opcode == 0xe9 || opcode == 0xeb || (opcode == 0xff && extension == 4))
        return JUMP;
    return opcode == 0xc3 || opcode == 0xc2 ? RETURN : PLAIN;
}

enum effect aarch64_effect(const uint8_t *bytes, size_t size)
{
    static const struct {
        uint32_t mask, value;
        enum effect effect;
    } patterns[] = {
        {0xfc000000, 0x14000000, JUMP},         // b
        {0xfc000000, 0x94000000, CALL},         // bl
        {0xff000000, 0x54000000, CONDITIONAL},  // b.cond
        {0x7c000000, 0x34000000, CONDITIONAL},  // cbz, cbnz, tbz, tbnz
        {0xfeff0000, 0xd61f0000, JUMP},         // br, and its authenticated forms
        {0xfeff0000, 0xd63f0000, CALL},         // blr
        {0xfeff0000, 0xd65f0000, RETURN},       // ret
        {0xffc003ff, 0x910003fd, OPENS_FRAME},  // add x29, sp, #n
        {0xfe407fff, 0xa8407bfd, CLOSES_FRAME}, // ldp x29, x30, [sp ...]
    };
    uint32_t word = 0;
    memcpy(&word, bytes, size);
    for (size_t i = 0; i < sizeof patterns / sizeof *patterns; i++)
        if ((word & patterns[i].mask) == patterns[i].value)
            return patterns[i].effect;
    return PLAIN;
}
