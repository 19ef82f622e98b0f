// A thread that is held while it starts a set-uid program, such as sudo, gets none of its rights.
#pragma once

#include "record/tracer/hold.h"

// At STOP_EXEC: if that has happened, makes the process's first instruction the same exec again.
// The hold must be released next.
void repeat_privileged_exec(struct hold *hold);
