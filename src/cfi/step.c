// Applies a row of rules to a frame's registers.
#include "cfi/internal.h"

// Linux gives a process 48 bits of addresses unless it asks for more; the signature is above them.
static const uint64_t UNSIGNED_ADDRESS = ((uint64_t)1 << 48) - 1;

struct frame_step {
    const struct cfi_table *table;
    const struct cfi_memory *memory;
    const struct cfi_frame *frame;
    const uint64_t *cfa; // NULL while the CFA itself is computed.
};

static bool apply(const struct frame_step *s, struct cfi_rule rule, unsigned number, uint64_t *out)
{
    uint64_t value = s->cfa ? *s->cfa : 0;
    switch (rule.kind) {
    case CFI_UNCHANGED:
        return cfi_register(s->table, s->frame, number, out);
    case CFI_UNDEFINED:
        return false;
    case CFI_EXPRESSION:
    case CFI_SAVED_AT_EXPRESSION:
        if (!cfi_evaluate(s->table, (uint32_t)rule.offset, s->frame, s->memory, s->cfa, &value))
            return false;
        break;
    default:
        if (rule.kind == CFI_REGISTER && !cfi_register(s->table, s->frame, rule.base, &value))
            return false;
        value += (uint64_t)(int64_t)rule.offset;
    }
    if (rule.kind == CFI_SAVED_AT_OFFSET || rule.kind == CFI_SAVED_AT_EXPRESSION)
        return s->memory->read(s->memory->context, value, out);
    *out = value;
    return true;
}

bool cfi_step(const struct cfi_table *table, const struct cfi_row *row,
              const struct cfi_memory *memory, struct cfi_frame *frame)
{
    uint64_t cfa;
    struct frame_step s = {table, memory, frame, NULL};
    if (!apply(&s, row->cfa, 0, &cfa))
        return false;
    s.cfa = &cfa;

    struct cfi_frame caller = *frame;
    unsigned sp = table->machine == CFI_X86_64 ? CFI_X86_64_SP : CFI_AARCH64_SP;
    caller.registers[sp] = cfa;
    caller.known |= 1U << sp;
    for (unsigned i = 0; i < CFI_REGISTERS; i++) {
        if (row->registers[i].kind == CFI_UNCHANGED)
            continue;
        bool known = apply(&s, row->registers[i], i, &caller.registers[i]);
        caller.known = (caller.known & ~(1U << i)) | (uint32_t)known << i;
    }

    // Only a frame that has made no call can still have its return address in the register.
    bool in_place = row->registers[row->return_register].kind == CFI_UNCHANGED;
    if (!(caller.known >> row->return_register & 1) || (in_place && frame->after_call))
        return false;
    caller.pc = caller.registers[row->return_register];
    if (row->signed_return)
        caller.pc &= UNSIGNED_ADDRESS;
    caller.after_call = !row->signal_frame;
    if (!caller.pc)
        return false;
    *frame = caller;
    return true;
}
