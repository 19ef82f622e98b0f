// Decoding, and the judgement of which instructions a burst may run as they are.
#pragma once

#include <Zydis/Zydis.h>
#include <stdbool.h>
#include <stdint.h>

struct full_instruction {
    uint64_t address;
    const uint8_t *bytes;
    ZydisDecodedInstruction info;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    const ZydisDecodedOperand *memory; // Its explicit memory operand, or NULL.
    uint32_t registers;                // A bit for each general register that it names or implies.
    bool names_stack_pointer;          // As a value, and not just in an address.
    bool has_odd_operand;              // A segment or control register, or implied memory.
};

// Finds out, once, what this CPU can run. False if the loaded Zydis is not the one we know.
bool instruction_probe_cpu(void);

bool instruction_decode(const uint8_t *bytes, size_t size, uint64_t address,
                        struct full_instruction *out);

// The number of the general register that holds `name`, or NO_REGISTER.
uint8_t register_number(ZydisRegister name);

// Whether this CPU has the instruction.
bool instruction_is_available(const struct full_instruction *d);

// Whether it only computes: it cannot fault once its memory operand is there and aligned, it
// touches no other memory, and it gives the same result now as when the program runs it.
bool instruction_only_computes(const struct full_instruction *d);

// Whether it has no effect on what the thread computes.
bool instruction_is_hint(const struct full_instruction *d);

// About how long it holds a thread up, where a simple integer instruction takes 1.
unsigned instruction_time(const struct full_instruction *d);

// Whether these three bytes end a pause or an mfence, whose time instruction_time() leaves out.
bool instruction_ends_untimed(const uint8_t bytes[3]);

// The alignment below which its memory operand faults; 1 if there is none.
unsigned instruction_alignment(const struct full_instruction *d);
