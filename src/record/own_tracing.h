// Programs that use ptrace themselves. A thread can have only one tracer, so theirs would fail
// whenever it came while we held that thread. And programs that may shut every tracer out.
#pragma once

#include "base/cursor.h"

// Whether the ELF file holds or needs LeakSanitizer, which traces its own process as that ends.
bool has_leak_checker(struct bytes file);
bool names_leak_checker(const char *library_path);

bool imports_ptrace(struct bytes file);

// Through either of these, a process can make itself non-dumpable.
bool imports_prctl(struct bytes file);
bool may_change_user(struct bytes file);
