// Programs copy their code to huge pages, and map the copy over it. A recording shows just what it
// shows when a library is unloaded and a JIT compiler gets its addresses: a new mapping with no
// file. These rules tell the two apart.
#pragma once

#include "trace/space.h"

// Whether `later` holds a copy of the code of `original`, a wanted file, at the same addresses.
bool holds_moved_code(const struct placement *original, const struct placement *later);
