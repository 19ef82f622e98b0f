// Makes the process safe to write files from, in whatever state it was started. None of it
// survives exec, so a recorded program starts as it would have without csprof.
#pragma once

#include "base/error.h"

MUST_CHECK struct error *prepare_process(void);

// As in `csprof show | head`: ends quietly by SIGPIPE if standard output has lost its reader. It
// returns if that is not so, or if the process was started with the signal ignored or blocked.
void end_if_output_is_unread(void);

// A shell or a supervisor should see that a signal was the end, but no core dump of ours. It
// returns in the first process of a container.
void die_by(int number);
