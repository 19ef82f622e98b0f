// The few x86-64 sequences that translated code is made of. None changes the flags.
#pragma once

#include "burst/x86_64/machine.h"

struct emitter {
    struct machine *machine;
    uint8_t *at; // In the machine's code. The caller sees to it that there is room.
};

void emit_bytes(struct emitter *e, const void *bytes, size_t size);

#define EMIT(e, ...) \
    emit_bytes(e, (const uint8_t[]){__VA_ARGS__}, sizeof(const uint8_t[]){__VA_ARGS__})

enum register_move { MOVE_STORE = 0x89, MOVE_LOAD = 0x8b };

// These two use our own stack.
void emit_push(struct emitter *e, uint8_t number);
void emit_pop(struct emitter *e, uint8_t number);

void emit_constant(struct emitter *e, uint8_t number, uint64_t value);

// Between a register and a field of the machine.
void emit_move_field(struct emitter *e, enum register_move move, uint8_t number, const void *field);

// Between a register and the word that `pointer`, a scratch register, points at.
void emit_move_through(struct emitter *e, enum register_move move, uint8_t number, uint8_t pointer);

// Between a field and a whole ymm register, a whole zmm register, or 16 bits of a mask register.
void emit_move_ymm(struct emitter *e, enum register_move move, uint8_t number, const void *field);
void emit_move_zmm(struct emitter *e, enum register_move move, uint8_t number, const void *field);
void emit_move_mask(struct emitter *e, enum register_move move, uint8_t number, const void *field);

// Puts the program's address of `operand` in `scratch`, which must not be its index.
void emit_address(struct emitter *e, uint8_t scratch, struct operand operand);

// Replaces the program's address in `scratch` with the copy's. `access` is a machine_access().
void emit_locate(struct emitter *e, uint8_t scratch, uint32_t access, bool thread_local);

void emit_exit(struct emitter *e, const struct exit *exit);
