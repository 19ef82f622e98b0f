// The stack machine of DWARF expressions, as far as call frames use it. A PLT, for one, has pushed
// a word by the last five bytes of each 16-byte entry, and says so in one expression:
//
//     CFA = rsp + 8 + (((rip & 15) >= 11) << 3)
#include "cfi/internal.h"

// DW_OP.
enum {
    OP_DEREF = 0x06,
    OP_CONST1U = 0x08, // Then signed, and so on for 2, 4 and 8 bytes.
    OP_CONST8S = 0x0f,
    OP_CONSTU = 0x10,
    OP_CONSTS = 0x11,
    OP_DUP = 0x12,
    OP_DROP = 0x13,
    OP_OVER = 0x14,
    OP_PICK = 0x15,
    OP_SWAP = 0x16,
    OP_AND = 0x1a,
    OP_MINUS = 0x1c,
    OP_MUL = 0x1e,
    OP_NEG = 0x1f,
    OP_NOT = 0x20,
    OP_OR = 0x21,
    OP_PLUS = 0x22,
    OP_PLUS_UCONST = 0x23,
    OP_SHL = 0x24,
    OP_SHR = 0x25,
    OP_XOR = 0x27,
    OP_BRA = 0x28,
    OP_EQ = 0x29,
    OP_GE = 0x2a,
    OP_GT = 0x2b,
    OP_LE = 0x2c,
    OP_LT = 0x2d,
    OP_NE = 0x2e,
    OP_SKIP = 0x2f,
    OP_LIT0 = 0x30,
    OP_LIT31 = 0x4f,
    OP_BREG0 = 0x70,
    OP_BREG31 = 0x8f,
    OP_BREGX = 0x92,
    OP_NOP = 0x96,
};

enum { MAX_DEPTH = 16, MAX_STEPS = 256 };

// Every failure counts as an overrun of `c`.
struct expression_machine {
    const struct cfi_table *table;
    const struct cfi_frame *frame;
    const struct cfi_memory *memory;
    struct cursor c;
    uint64_t stack[MAX_DEPTH];
    size_t depth;
};

static uint64_t fail(struct expression_machine *m)
{
    m->c.overrun = true;
    return 0;
}

static void push(struct expression_machine *m, uint64_t value)
{
    if (m->depth < MAX_DEPTH)
        m->stack[m->depth++] = value;
    else
        fail(m);
}

static uint64_t pop(struct expression_machine *m)
{
    return m->depth ? m->stack[--m->depth] : fail(m);
}

static uint64_t peek(struct expression_machine *m, size_t below)
{
    return below < m->depth ? m->stack[m->depth - 1 - below] : fail(m);
}

static uint64_t load(struct expression_machine *m, uint64_t address)
{
    uint64_t word;
    return !m->c.overrun && m->memory->read(m->memory->context, address, &word) ? word : fail(m);
}

static uint64_t register_plus_offset(struct expression_machine *m, uint64_t number)
{
    uint64_t value, offset = (uint64_t)cursor_sleb128(&m->c);
    return cfi_register(m->table, m->frame, number, &value) ? value + offset : fail(m);
}

static uint64_t binary_operation(struct expression_machine *m, uint8_t op)
{
    uint64_t b = pop(m), a = pop(m);
    switch (op) {
    case OP_AND:
        return a & b;
    case OP_MINUS:
        return a - b;
    case OP_MUL:
        return a * b;
    case OP_OR:
        return a | b;
    case OP_PLUS:
        return a + b;
    case OP_SHL:
        return b < 64 ? a << b : 0;
    case OP_SHR:
        return b < 64 ? a >> b : 0;
    case OP_XOR:
        return a ^ b;
    case OP_EQ:
        return a == b;
    case OP_GE:
        return (int64_t)a >= (int64_t)b;
    case OP_GT:
        return (int64_t)a > (int64_t)b;
    case OP_LE:
        return (int64_t)a <= (int64_t)b;
    case OP_LT:
        return (int64_t)a < (int64_t)b;
    case OP_NE:
        return a != b;
    default:
        return fail(m);
    }
}

// The value that `op` pushes.
static uint64_t compute(struct expression_machine *m, uint8_t op)
{
    if (op >= OP_LIT0 && op <= OP_LIT31)
        return op - OP_LIT0;
    if (op >= OP_BREG0 && op <= OP_BREG31)
        return register_plus_offset(m, op - OP_BREG0);
    if (op >= OP_CONST1U && op <= OP_CONST8S) {
        size_t size = (size_t)1 << (op - OP_CONST1U) / 2;
        return op & 1 ? cfi_read_signed(&m->c, size) : cursor_uint(&m->c, size);
    }
    switch (op) {
    case OP_DEREF:
        return load(m, pop(m));
    case OP_CONSTU:
        return cursor_uleb128(&m->c);
    case OP_CONSTS:
        return (uint64_t)cursor_sleb128(&m->c);
    case OP_DUP:
    case OP_OVER:
        return peek(m, op == OP_OVER);
    case OP_PICK:
        return peek(m, cursor_u8(&m->c));
    case OP_NEG:
        return -pop(m);
    case OP_NOT:
        return ~pop(m);
    case OP_PLUS_UCONST:
        return pop(m) + cursor_uleb128(&m->c);
    case OP_BREGX:
        return register_plus_offset(m, cursor_uleb128(&m->c));
    default:
        return binary_operation(m, op);
    }
}

static void execute(struct expression_machine *m)
{
    uint8_t op = cursor_u8(&m->c);
    if (op == OP_SKIP || op == OP_BRA) {
        uint64_t distance = cfi_read_signed(&m->c, 2);
        if ((op == OP_SKIP || pop(m)) && !m->c.overrun)
            m->c = cursor_at((struct bytes){m->c.data, m->c.size}, m->c.pos + distance);
    } else if (op == OP_SWAP) {
        uint64_t top = pop(m), second = pop(m);
        push(m, top);
        push(m, second);
    } else if (op == OP_DROP) {
        pop(m);
    } else if (op != OP_NOP) {
        push(m, compute(m, op));
    }
}

bool cfi_evaluate(const struct cfi_table *table, uint32_t offset, const struct cfi_frame *frame,
                  const struct cfi_memory *memory, const uint64_t *cfa, uint64_t *out)
{
    struct cursor block = cursor_at(table->frames.bytes, offset);
    struct expression_machine m = {.table = table, .frame = frame, .memory = memory};
    m.c = cursor_at(cursor_bytes(&block, cursor_uleb128(&block)), 0);
    if (cfa)
        push(&m, *cfa);
    for (int steps = 0; cursor_left(&m.c); steps++) {
        if (steps == MAX_STEPS)
            return false;
        execute(&m);
    }
    *out = pop(&m);
    return !block.overrun && !m.c.overrun;
}
