#include "burst/stack.h"

#include "burst/cpu.h"

// Somewhat more than a sample holds, as the burst may return from some.
enum { MAX_UNWOUND = SAMPLE_MAX_FRAMES + 32, LARGEST_FRAME = 1 << 20 };

static bool read_word(void *memory, uint64_t address, uint64_t *word)
{
    return memory_read(memory, address, word, sizeof *word);
}

// The register may hold anything, so it is believed only if it leads up the stack and into code.
static bool step_by_frame_pointer(struct segments *segments, struct cfi_frame *frame)
{
    uint64_t at = frame->registers[CPU_CFI_FP], record[2];
    if (!(frame->known >> CPU_CFI_FP & 1) || at - frame->registers[CPU_CFI_SP] > LARGEST_FRAME ||
        !memory_read(segments->memory, at, record, sizeof record) ||
        !segments_find(segments, record[1]))
        return false;
    *frame = (struct cfi_frame){record[1], true, 1U << CPU_CFI_FP | 1U << CPU_CFI_SP, {0}};
    frame->registers[CPU_CFI_FP] = record[0];
    frame->registers[CPU_CFI_SP] = at + sizeof record;
    return true;
}

// `row` is kept from step to step, for recursion.
static bool step(struct segments *segments, struct cfi_frame *frame, struct cfi_row *row,
                 const struct segment **row_segment)
{
    const struct segment *segment = segments_find(segments, cfi_frame_address(frame));
    if (!segment)
        return false;
    if (!segment->frames.frames.bytes.size)
        return step_by_frame_pointer(segments, frame);
    uint64_t address = cfi_frame_address(frame) - segment->frames_bias;
    bool same_row = segment == *row_segment && address >= row->start && address < row->end;
    *row_segment = segment;
    struct cfi_memory memory = {segments->memory, read_word};
    return (same_row || cfi_find_row(&segment->frames, address, row)) &&
           cfi_step(&segment->frames, row, &memory, frame);
}

void stack_unwind(struct stack *stack, struct segments *segments, struct cfi_frame frame)
{
    vectors_save(segments->memory->vectors);
    struct cfi_row row = {0};
    const struct segment *row_segment = NULL;
    struct stack_frame found[MAX_UNWOUND];
    size_t count = 0;
    while (count < MAX_UNWOUND && step(segments, &frame, &row, &row_segment))
        found[count++] = (struct stack_frame){frame.pc, frame.registers[CPU_CFI_SP]};
    if (count) // The outermost address needs its mapping too.
        segments_find(segments, cfi_frame_address(&frame));
    for (stack->depth = 0; count;)
        stack->frames[stack->depth++] = found[--count];
    vectors_restore(segments->memory->vectors);
}
