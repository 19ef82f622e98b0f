// Runs a function's call-frame program as far as one address. The program describes a table with a
// row for each stretch of code, by saying what changes from one row to the next:
//
//     push %rbp          CFA = rsp+8
//     mov %rsp,%rbp      CFA = rsp+16, rbp at CFA-16      advance 1; cfa_offset 16; offset rbp -16
//     ...                CFA = rbp+16, rbp at CFA-16      advance 3; cfa_register rbp
#include "cfi/internal.h"

// DW_CFA. The last three carry an operand in their low six bits.
enum {
    NOP = 0x00,
    SET_LOC = 0x01,
    ADVANCE_LOC1 = 0x02,
    ADVANCE_LOC2 = 0x03,
    ADVANCE_LOC4 = 0x04,
    OFFSET_EXTENDED = 0x05,
    RESTORE_EXTENDED = 0x06,
    UNDEFINED = 0x07,
    SAME_VALUE = 0x08,
    REGISTER = 0x09,
    REMEMBER_STATE = 0x0a,
    RESTORE_STATE = 0x0b,
    DEF_CFA = 0x0c,
    DEF_CFA_REGISTER = 0x0d,
    DEF_CFA_OFFSET = 0x0e,
    DEF_CFA_EXPRESSION = 0x0f,
    EXPRESSION = 0x10,
    OFFSET_EXTENDED_SF = 0x11,
    DEF_CFA_SF = 0x12,
    DEF_CFA_OFFSET_SF = 0x13,
    VAL_OFFSET = 0x14,
    VAL_OFFSET_SF = 0x15,
    VAL_EXPRESSION = 0x16,
    AARCH64_NEGATE_RA_STATE_WITH_PC = 0x2c,
    AARCH64_NEGATE_RA_STATE = 0x2d,
    GNU_ARGS_SIZE = 0x2e,
    ADVANCE_LOC = 0x40,
    OFFSET = 0x80,
    RESTORE = 0xc0,
    PACKED_OPERAND = 0x3f,
};

enum { MAX_REMEMBERED = 8 }; // Compilers nest one deep.

// A malformed instruction counts as an overrun of `c`.
struct cfi_program {
    const struct cfi_table *table;
    const struct cfi_entry *entry;
    struct cursor c;
    struct cfi_row *row;
    struct cfi_row initial, remembered[MAX_REMEMBERED];
    size_t depth;
};

static int32_t narrow(struct cfi_program *p, uint64_t offset)
{
    p->c.overrun |= (int64_t)offset != (int32_t)offset;
    return (int32_t)offset;
}

static int32_t read_factored(struct cfi_program *p, bool is_signed)
{
    uint64_t factor = is_signed ? (uint64_t)cursor_sleb128(&p->c) : cursor_uleb128(&p->c);
    return narrow(p, factor * p->entry->data_alignment);
}

// A register that we do not follow becomes CFI_REGISTERS, which never has a value.
static uint8_t read_register(struct cfi_program *p)
{
    uint64_t number = cursor_uleb128(&p->c);
    return number < CFI_REGISTERS ? (uint8_t)number : CFI_REGISTERS;
}

static struct cfi_rule read_expression(struct cfi_program *p, uint8_t kind)
{
    struct cfi_rule rule = {.kind = kind, .offset = narrow(p, p->c.pos)};
    cursor_skip(&p->c, cursor_uleb128(&p->c));
    return rule;
}

static struct cfi_rule read_rule(struct cfi_program *p, uint8_t op, uint8_t number)
{
    switch (op) {
    case OFFSET:
    case OFFSET_EXTENDED:
    case OFFSET_EXTENDED_SF:
        return (struct cfi_rule){CFI_SAVED_AT_OFFSET, 0,
                                 read_factored(p, op == OFFSET_EXTENDED_SF)};
    case VAL_OFFSET:
    case VAL_OFFSET_SF:
        return (struct cfi_rule){CFI_OFFSET, 0, read_factored(p, op == VAL_OFFSET_SF)};
    case RESTORE:
    case RESTORE_EXTENDED:
        return p->initial.registers[number % CFI_REGISTERS];
    case UNDEFINED:
        return (struct cfi_rule){.kind = CFI_UNDEFINED};
    case REGISTER:
        return (struct cfi_rule){CFI_REGISTER, read_register(p), 0};
    case EXPRESSION:
        return read_expression(p, CFI_SAVED_AT_EXPRESSION);
    case VAL_EXPRESSION:
        return read_expression(p, CFI_EXPRESSION);
    default:
        p->c.overrun |= op != SAME_VALUE;
        return (struct cfi_rule){.kind = CFI_UNCHANGED};
    }
}

static void change_register(struct cfi_program *p, uint8_t op, uint8_t number)
{
    struct cfi_rule rule = read_rule(p, op, number);
    if (number < CFI_REGISTERS)
        p->row->registers[number] = rule;
}

static void change_cfa(struct cfi_program *p, uint8_t op)
{
    struct cfi_rule *cfa = &p->row->cfa;
    if (op == DEF_CFA || op == DEF_CFA_SF || op == DEF_CFA_REGISTER) {
        cfa->kind = CFI_REGISTER;
        cfa->base = read_register(p);
    }
    p->c.overrun |= cfa->kind != CFI_REGISTER;
    if (op == DEF_CFA || op == DEF_CFA_OFFSET)
        cfa->offset = narrow(p, cursor_uleb128(&p->c));
    else if (op != DEF_CFA_REGISTER)
        cfa->offset = read_factored(p, true);
}

static void remember_or_restore(struct cfi_program *p, uint8_t op)
{
    uint64_t start = p->row->start;
    if (op == REMEMBER_STATE && p->depth < MAX_REMEMBERED)
        p->remembered[p->depth++] = *p->row;
    else if (op == RESTORE_STATE && p->depth)
        *p->row = p->remembered[--p->depth];
    else
        p->c.overrun = true;
    p->row->start = start;
}

// Carries out one instruction, and returns the address that the next one speaks of.
static uint64_t execute(struct cfi_program *p)
{
    uint8_t byte = cursor_u8(&p->c), op = byte > PACKED_OPERAND ? byte & ~PACKED_OPERAND : byte;
    uint64_t advance = 0;
    switch (op) {
    case NOP:
        break;
    case SET_LOC:
        return cfi_read_pointer(&p->c, p->entry->pointer_encoding, p->table->frames.address);
    case ADVANCE_LOC:
        advance = byte & PACKED_OPERAND;
        break;
    case ADVANCE_LOC1:
    case ADVANCE_LOC2:
    case ADVANCE_LOC4:
        advance = cursor_uint(&p->c, (size_t)1 << (op - ADVANCE_LOC1));
        break;
    case DEF_CFA:
    case DEF_CFA_SF:
    case DEF_CFA_REGISTER:
    case DEF_CFA_OFFSET:
    case DEF_CFA_OFFSET_SF:
        change_cfa(p, op);
        break;
    case DEF_CFA_EXPRESSION:
        p->row->cfa = read_expression(p, CFI_EXPRESSION);
        break;
    case REMEMBER_STATE:
    case RESTORE_STATE:
        remember_or_restore(p, op);
        break;
    case AARCH64_NEGATE_RA_STATE:
    case AARCH64_NEGATE_RA_STATE_WITH_PC:
        p->row->signed_return ^= p->table->machine == CFI_AARCH64;
        break;
    case GNU_ARGS_SIZE:
        cursor_uleb128(&p->c);
        break;
    case OFFSET:
    case RESTORE:
        change_register(p, op, byte & PACKED_OPERAND);
        break;
    default:
        change_register(p, op, read_register(p));
    }
    return p->row->start + advance * p->entry->code_alignment;
}

static bool run(struct cfi_program *p, struct cursor instructions, uint64_t address)
{
    for (p->c = instructions; cursor_left(&p->c);) {
        uint64_t next = execute(p);
        if (next > address) {
            if (next < p->row->end)
                p->row->end = next;
            break;
        }
        p->row->start = next;
    }
    return !p->c.overrun;
}

bool cfi_find_row(const struct cfi_table *table, uint64_t address, struct cfi_row *out)
{
    struct cfi_entry entry;
    if (!cfi_find_entry(table, address, &entry))
        return false;
    *out = (struct cfi_row){.start = entry.start,
                            .end = entry.end,
                            .function_start = entry.start,
                            .function_end = entry.end,
                            .return_register = entry.return_register,
                            .signal_frame = entry.signal_frame};
    struct cfi_program p; // Not zeroed: the remembered rows are most of it.
    p.table = table;
    p.entry = &entry;
    p.row = out;
    p.depth = 0;
    p.initial = *out;
    if (!run(&p, entry.common_program, address))
        return false;
    p.initial = *out;
    return run(&p, entry.program, address) && out->cfa.kind != CFI_UNCHANGED;
}

// GCC realigns a stack through a spare register, and then says "rbp is saved where rbp points".
static bool saved_at_x86_frame_pointer(const struct cfi_table *table, struct cfi_rule rule)
{
    enum { SIZE_2_BREG6_0 = 0x007602 };
    struct cursor c = cursor_at(table->frames.bytes, (uint32_t)rule.offset);
    return rule.kind == CFI_SAVED_AT_EXPRESSION && cursor_uint(&c, 3) == SIZE_2_BREG6_0;
}

enum cfi_frame_record cfi_row_frame_record(const struct cfi_table *table, const struct cfi_row *row)
{
    bool x86 = table->machine == CFI_X86_64;
    uint8_t frame_pointer = x86 ? CFI_X86_64_FP : CFI_AARCH64_FP;
    struct cfi_rule link = row->registers[frame_pointer];
    struct cfi_rule back = row->registers[row->return_register];
    if (x86 && saved_at_x86_frame_pointer(table, link)) {
        bool left = row->cfa.kind == CFI_REGISTER && row->cfa.base == CFI_X86_64_SP;
        return left ? CFI_RECORD_ABSENT : CFI_RECORD_LINKED;
    }
    if (link.kind != CFI_SAVED_AT_OFFSET || back.kind != CFI_SAVED_AT_OFFSET ||
        back.offset != (int64_t)link.offset + 8)
        return CFI_RECORD_ABSENT;
    if (row->cfa.kind == CFI_REGISTER && row->cfa.base == frame_pointer)
        return row->cfa.offset == -(int64_t)link.offset ? CFI_RECORD_LINKED : CFI_RECORD_ABSENT;
    return x86 ? CFI_RECORD_ABSENT : CFI_RECORD_STORED;
}
