#include "agent/stack.h"

// Somewhat more than a sample holds, as the burst may return from some.
enum { MAX_UNWOUND = RING_MAX_FRAMES + 32 };

static bool read_word(void *memory, uint64_t address, uint64_t *word)
{
    return memory_read(memory, address, word, sizeof *word);
}

static struct cfi_frame innermost_frame(const struct machine *machine, uint64_t pc)
{
    static const uint8_t dwarf_order[] = {RAX, RDX, RCX, RBX, RSI, RDI, RBP, RSP};
    struct cfi_frame frame = {.pc = pc, .known = (1 << REGISTER_COUNT) - 1};
    for (size_t i = 0; i < REGISTER_COUNT; i++)
        frame.registers[i] = machine->registers[i < sizeof dwarf_order ? dwarf_order[i] : i];
    return frame;
}

void stack_unwind(struct stack *stack, struct objects *objects, uint64_t pc)
{
    struct machine *machine = objects->machine;
    machine_save_vectors(machine);
    struct cfi_memory memory = {machine->memory, read_word};
    struct cfi_frame frame = innermost_frame(machine, pc);
    struct cfi_row row = {0};
    struct stack_frame found[MAX_UNWOUND];
    size_t count = 0;
    for (;;) {
        uint64_t address = cfi_frame_address(&frame);
        const struct segment *segment = objects_find(objects, address);
        bool same_row = address >= row.start && address < row.end;
        if (!segment || count == MAX_UNWOUND ||
            !(same_row || cfi_find_row(&segment->frames, address, &row)) ||
            !cfi_step(&segment->frames, &row, &memory, &frame))
            break;
        found[count++] = (struct stack_frame){frame.pc, frame.registers[CFI_X86_64_SP]};
    }
    for (stack->depth = 0; count;)
        stack->frames[stack->depth++] = found[--count];
    stack->sp = machine->registers[RSP];
    machine_restore_vectors(machine);
}

static bool leaves_the_stack(const struct stack *stack, const struct exit *branch, uint64_t target,
                             uint64_t sp)
{
    const struct stack_frame *top = stack->depth ? &stack->frames[stack->depth - 1] : NULL;
    if (branch->kind == EXIT_RETURN)
        return top && top->return_address != target;
    // A computed jump with the stack pointer suddenly far below has gone to another stack.
    bool computed = branch->kind == EXIT_JUMP && branch->operand.base != NO_REGISTER;
    return (top && sp >= top->sp) || (computed && sp + PAGE < stack->sp);
}

bool stack_follow(struct stack *stack, const struct exit *branch, uint64_t target, uint64_t sp)
{
    if (stack->depth == STACK_CAPACITY || leaves_the_stack(stack, branch, target, sp))
        return false;
    if (branch->kind == EXIT_CALL)
        stack->frames[stack->depth++] =
            (struct stack_frame){branch->address + branch->length, sp + 8};
    else if (branch->kind == EXIT_RETURN && stack->depth)
        stack->depth--;
    stack->sp = sp;
    return true;
}

bool stack_frame_is_empty(const struct stack *stack)
{
    return stack->depth && stack->frames[stack->depth - 1].sp == stack->sp + 8;
}
