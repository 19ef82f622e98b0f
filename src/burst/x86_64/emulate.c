#include "burst/x86_64/emulate.h"

#include "base/numbers.h"
#include "burst/x86_64/vectors.h"

#include <string.h>

static uint64_t address_of(const struct machine *machine, const struct operand *operand,
                           uint64_t index)
{
    uint64_t address = operand->displacement + index * operand->scale;
    if (operand->base != NO_REGISTER)
        address += machine->registers[operand->base];
    if (operand->short_address)
        address = (uint32_t)address;
    return address + (operand->thread_local ? machine->thread_pointer : 0);
}

// A register comes whole, whatever the operand's size.
static bool value_of(struct machine *machine, const struct operand *operand, uint64_t *out)
{
    uint64_t index = operand->index == NO_REGISTER ? 0 : machine->registers[operand->index];
    uint64_t address = address_of(machine, operand, index);
    *out = operand->in_memory ? 0 : address;
    return !operand->in_memory || memory_read(machine->memory, address, out, operand->size);
}

static bool push(struct machine *machine, uint64_t value)
{
    return memory_write(machine->memory, machine->registers[RSP] -= 8, &value, 8);
}

static bool pop(struct machine *machine, uint64_t *value)
{
    return memory_read(machine->memory, (machine->registers[RSP] += 8) - 8, value, 8);
}

bool emulate_branch(struct machine *machine, const struct exit *exit, uint64_t *target)
{
    if (exit->kind == EXIT_RETURN) {
        bool popped = pop(machine, target);
        machine->registers[RSP] += exit->operand.displacement;
        return popped;
    }
    return value_of(machine, &exit->operand, target) &&
           (exit->kind != EXIT_CALL || push(machine, exit->address + exit->length));
}

static uint64_t all_ones(uint64_t size)
{
    return UINT64_MAX >> (64 - 8 * size);
}

// How many items of a string instruction can be done at once: they stay in one page at each end,
// and a copy never reads what the same step writes.
static uint64_t string_step(const uint64_t *registers, uint64_t size, bool copy)
{
    uint64_t bytes = PAGE - registers[RDI] % PAGE;
    if (copy)
        bytes = MIN(bytes, MIN(PAGE - registers[RSI] % PAGE, registers[RDI] - registers[RSI]));
    return MAX(bytes / size, 1);
}

static bool emulate_string(struct machine *machine, const struct exit *exit)
{
    uint64_t *registers = machine->registers, size = exit->operand.size;
    bool copy = exit->kind == EXIT_COPY_STRING;
    uint64_t piece[PAGE / 8], all = all_ones(size);
    uint64_t pattern = (registers[RAX] & all) * (UINT64_MAX / all); // Repeated to fill a word.
    for (uint64_t left = exit->repeated ? registers[RCX] : 1; left;) {
        uint64_t items = MIN(left, string_step(registers, size, copy)), bytes = items * size;
        if (copy && !memory_read(machine->memory, registers[RSI], piece, bytes))
            return false;
        for (uint64_t i = 0; !copy && i * 8 < bytes; i++)
            piece[i] = pattern;
        if (!memory_write(machine->memory, registers[RDI], piece, bytes))
            return false;
        registers[RDI] += bytes;
        registers[RSI] += copy ? bytes : 0;
        left -= items;
    }
    if (exit->repeated)
        registers[RCX] = 0;
    return true;
}

static int64_t sign_extend(uint64_t value, unsigned size)
{
    return (int64_t)(value << (64 - 8 * size)) >> (64 - 8 * size);
}

static bool emulate_gather(struct machine *machine, const struct exit *exit)
{
    size_t size = exit->operand.size;
    uint8_t *data = machine->gather.data, *mask = machine->gather.mask;
    for (size_t lane = 0; lane < exit->lanes; lane++, data += size) {
        if (!(exit->mask_of_bits ? mask[lane / 8] >> lane % 8 & 1
                                 : mask[(lane + 1) * size - 1] >> 7))
            continue;
        uint64_t index; // The mask follows the indices, so a whole word can be read.
        memcpy(&index, (uint8_t *)&machine->gather + VECTOR_SIZE + lane * exit->index_size, 8);
        uint64_t address =
            address_of(machine, &exit->operand, (uint64_t)sign_extend(index, exit->index_size));
        if (!(exit->kind == EXIT_GATHER ? memory_read(machine->memory, address, data, size)
                                        : memory_write(machine->memory, address, data, size)))
            return false;
    }
    if (exit->kind == EXIT_GATHER)
        memset(data, 0, VECTOR_SIZE - exit->lanes * size);
    memset(mask, 0, VECTOR_SIZE);
    return true;
}

// A signed division is allowed only in the form that compilers emit, with a sign-extended dividend.
static bool can_divide(const struct machine *machine, const struct exit *exit, uint64_t divisor)
{
    unsigned size = exit->operand.size;
    uint64_t all = all_ones(size), low = machine->registers[RAX] & all;
    uint64_t high = (size == 1 ? machine->registers[RAX] >> 8 : machine->registers[RDX]) & all;
    divisor &= all;
    if (exit->kind == EXIT_CHECK_DIVIDE)
        return high < divisor;
    return divisor && high == (sign_extend(low, size) < 0 ? all : 0) &&
           !(divisor == all && low == all / 2 + 1);
}

bool emulate_instruction(struct machine *machine, const struct exit *exit)
{
    uint64_t value;
    switch (exit->kind) {
    case EXIT_PUSH:
        return value_of(machine, &exit->operand, &value) && push(machine, value);
    case EXIT_LEAVE:
        machine->registers[RSP] = machine->registers[RBP];
        return pop(machine, &machine->registers[RBP]);
    case EXIT_COPY_STRING:
    case EXIT_FILL_STRING:
        return emulate_string(machine, exit);
    case EXIT_GATHER:
    case EXIT_SCATTER:
        return emulate_gather(machine, exit);
    case EXIT_CHECK_DIVIDE:
    case EXIT_CHECK_SIGNED_DIVIDE:
        return value_of(machine, &exit->operand, &value) && can_divide(machine, exit, value);
    case EXIT_CHECK_SSE_CONTROL: // A reserved bit faults too.
        return value_of(machine, &exit->operand, &value) && !sse_control_traps(value) &&
               value <= UINT16_MAX;
    case EXIT_CHECK_X87_CONTROL:
        return value_of(machine, &exit->operand, &value) && !x87_control_traps(value);
    default:
        return false;
    }
}
