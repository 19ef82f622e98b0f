// The end of a message about a recording that gives no profile: what the recording does hold.
#pragma once

#include "base/buffer.h"
#include "trace/trace.h"

// Starts on a new line. `files` are by descending samples.
void list_mapped_files(struct buffer *text, uint64_t samples, const struct mapped_file *files,
                       size_t count);

// A name from a recording must not steer the terminal.
void append_recorded_name(struct buffer *text, const char *name);
