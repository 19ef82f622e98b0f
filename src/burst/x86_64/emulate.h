// What is done for translated code at its exits.
#pragma once

#include "burst/x86_64/machine.h"

// Carries out a branch's effect on the stack and gives its target. False if the program would
// fault.
bool emulate_branch(struct machine *machine, const struct exit *exit, uint64_t *target);

// For the exits after which a block goes on. False if the burst must end.
bool emulate_instruction(struct machine *machine, const struct exit *exit);
