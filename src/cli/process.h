// Makes the process safe to write files from, in whatever state it was started. None of it
// survives exec, so a recorded program starts as it would have without csprof.
#pragma once

#include "base/error.h"

MUST_CHECK struct error *prepare_process(void);
