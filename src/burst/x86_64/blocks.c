#include "burst/x86_64/blocks.h"

#include "base/numbers.h"
#include "burst/x86_64/translate.h"

#include <string.h>

static uint16_t *find_slot(struct blocks *blocks, uint64_t address)
{
    size_t slot = hash_mix(0, address) % BLOCK_SLOTS;
    while (blocks->slots[slot] && blocks->items[blocks->slots[slot]].address != address)
        slot = (slot + 1) % BLOCK_SLOTS;
    return &blocks->slots[slot];
}

struct translated_block *blocks_find(struct blocks *blocks, uint64_t address)
{
    return &blocks->items[*find_slot(blocks, address)];
}

static bool is_current(const struct translated_block *block, struct machine *machine)
{
    const uint8_t *then = machine->code + block->source;
    const uint8_t *now = memory_locate_code(machine->memory, block->address, block->source_size);
    size_t same = 0; // Not memcmp(), which uses the vector registers.
    while (now && same < block->source_size && now[same] == then[same])
        same++;
    return same == block->source_size;
}

static void make_room(struct blocks *blocks, struct machine *machine)
{
    if (blocks->count == MAX_BLOCKS - 1 ||
        blocks->code_size > CODE_SIZE - BLOCK_MAX_CODE - BLOCK_MAX_SOURCE) {
        memset(blocks->slots, 0, sizeof blocks->slots);
        blocks->count = 0;
    }
    if (!blocks->count)
        blocks->code_size =
            (uint32_t)(machine_routine(machine, machine_routines_end) - machine->code);
}

static struct translated_block *add_block(struct blocks *blocks, struct machine *machine,
                                          uint64_t address, uint64_t limit)
{
    size_t size = MIN(limit - address, BLOCK_MAX_SOURCE);
    const uint8_t *source = memory_locate_code(machine->memory, address, size);
    if (!source)
        return NULL;
    make_room(blocks, machine);
    uint16_t *slot = find_slot(blocks, address);
    if (!*slot)
        *slot = (uint16_t)++blocks->count;
    struct translated_block *block = &blocks->items[*slot];

    struct emitter e = {machine, machine->code + blocks->code_size};
    vectors_save(machine->memory->vectors);
    struct translation made = translate(&e, source, size, address);
    vectors_restore(machine->memory->vectors);
    *block = (struct translated_block){.address = address,
                                       .code = blocks->code_size,
                                       .source = (uint32_t)(e.at - machine->code),
                                       .source_size = made.source_size,
                                       .returns_at_once = made.returns_at_once};
    emit_bytes(&e, source, made.source_size);
    blocks->code_size = (uint32_t)(e.at - machine->code);
    return block;
}

struct translated_block *blocks_prepare(struct blocks *blocks, struct machine *machine,
                                        uint64_t address, uint64_t limit)
{
    struct translated_block *block = blocks_find(blocks, address);
    if (!block->source_size || !is_current(block, machine))
        block = add_block(blocks, machine, address, limit);
    if (block)
        block->checked_in = blocks->burst;
    return block;
}
