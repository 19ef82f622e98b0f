// LLVM's demangler, for the C++ names that libiberty cannot read.
#pragma once

#include "base/buffer.h"

// Replaces `text` by the readable name. False if there is none, or the build has no such demangler.
bool demangle_as_llvm(struct buffer *text, const char *mangled);
