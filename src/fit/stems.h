// The parts of a function's name that outlast a rebuild.
#pragma once

#include "base/buffer.h"

// The length of what the compiler looks a function up by.
size_t key_length(const char *name);

// Whether the name is that of a whole copy of a function, such as `f.llvm.7` or `f.isra.0`. A part,
// such as `f.cold`, is entered otherwise than the function, so its counts cannot simply be added.
bool is_copy_name(const char *name);

// The ".__uniq.N" in a name, with all that follows it; NULL if there is none.
const char *unique_suffix(const char *name);

// Replaces `stem` by the name without what hashes the file's path or the crate's metadata. False
// if there was no such hash.
bool stem_of(const char *name, struct buffer *stem);

// Replaces `word` by the bare identifier: `push` for `ns::Stack<int>::push(int)`, mangled or not.
// All operators are one.
void identifier_of(const char *name, struct buffer *word);
