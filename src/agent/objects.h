// The program as the agent sees it from inside, through the dynamic loader.
#pragma once

#include "burst/program.h"

#include <limits.h>
#include <stdint.h>

struct own_program {
    struct program program; // First, so that its callbacks find the rest.
    char path[PATH_MAX];    // Of the segment that was found last.
    uint8_t build_id[64];
};

// Call it once, outside any signal handler. False if a process may not read itself.
bool objects_init_process(void);

void own_program_init(struct own_program *own);
