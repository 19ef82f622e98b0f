// Whether a binary keeps frame pointers, and where in a function they are set up.
#include "binary/internal.h"

enum { MAX_FUNCTIONS_JUDGED = 5000 };

struct verdict {
    bool makes_calls, sets_frame_pointer;
    unsigned pushes;
    bool pushed_frame_pointer;
};

// The first push is of %rbp, and `mov %rsp, %rbp` comes before the next.
static void judge_x86(struct bytes code, struct verdict *verdict)
{
    enum { PUSH = 0x50, PUSH_RBP = 0x55, EXTENDED_REGISTER = 0x41 };
    if (code.size == 3 &&
        (!memcmp(code.data, "\x48\x89\xe5", 3) || !memcmp(code.data, "\x48\x8b\xec", 3)))
        verdict->sets_frame_pointer |= verdict->pushes == 1 && verdict->pushed_frame_pointer;
    size_t prefixes = code.data[0] == EXTENDED_REGISTER;
    if (code.size == prefixes + 1 && (code.data[prefixes] & 0xf8) == PUSH) {
        verdict->pushes++;
        verdict->pushed_frame_pointer = code.data[0] == PUSH_RBP;
    }
}

// `add x29, sp, #N`, of which `mov x29, sp` is one.
static bool sets_x29(struct bytes code)
{
    struct cursor c = cursor_at(code, 0);
    return (cursor_u32(&c) & 0xffc003ff) == 0x910003fd;
}

static struct verdict judge(struct binary *binary, const struct code_symbol *symbol)
{
    const struct code_section *section = &binary->sections.items[symbol->section];
    struct verdict verdict = {0};
    for (uint64_t at = symbol->address; at < symbol->address + symbol->size; at++) {
        struct instruction instruction = binary_instruction(binary, at);
        if (instruction.kind == INSTRUCTION_NONE)
            continue;
        verdict.makes_calls |= instruction.kind == INSTRUCTION_CALL;
        struct bytes code = {code_bytes(section, at).data, instruction.length};
        if (binary->info.architecture == ARCHITECTURE_AARCH64)
            verdict.sets_frame_pointer |= sets_x29(code);
        else
            judge_x86(code, &verdict);
    }
    return verdict;
}

struct frame_pointer_use binary_frame_pointer_use(struct binary *binary)
{
    struct frame_pointer_use use = {0};
    size_t stride = binary->functions.count / MAX_FUNCTIONS_JUDGED + 1;
    size_t seen = 0;
    for (size_t i = 0; i < binary->symbols.count; i++) {
        const struct code_symbol *symbol = &binary->symbols.items[i];
        // Start-up code is not the user's, and the cold part of a function has no prolog.
        const struct function_range *range = binary_range_at(binary, symbol->address);
        bool is_users = !binary->info.has_debug_info ||
                        (range && range->is_entry && ((const struct range_state *)range)->unit);
        if (!symbol->is_function || !symbol->size || !is_users || seen++ % stride)
            continue;
        struct verdict verdict = judge(binary, symbol);
        struct frame_pointer_share *share = verdict.makes_calls ? &use.callers : &use.leaves;
        share->judged++;
        share->with_frame_pointer += verdict.sets_frame_pointer;
    }
    return use;
}

// Whether the straight run of instructions from `address` has yet to set x29.
static bool is_before_setting_x29(struct binary *binary, uint64_t address, uint64_t function_end)
{
    for (; address < function_end && binary_instruction(binary, address).kind == INSTRUCTION_PLAIN;
         address += 4)
        if (sets_x29(code_bytes(section_at(binary, address), address)))
            return true;
    return false;
}

enum frame_link binary_frame_link(struct binary *binary, uint64_t address)
{
    struct cfi_row row;
    if (!binary->has_call_frames || !cfi_find_row(&binary->call_frames, address, &row))
        return FRAME_UNDESCRIBED;
    enum cfi_frame_record record = cfi_row_frame_record(&binary->call_frames, &row);
    if (record == CFI_RECORD_STORED)
        return is_before_setting_x29(binary, address, row.function_end) ? FRAME_UNLINKED
                                                                        : FRAME_LINKED;
    return record == CFI_RECORD_LINKED ? FRAME_LINKED : FRAME_UNLINKED;
}
