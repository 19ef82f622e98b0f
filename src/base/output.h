// Writing a file so that it is either whole and new, or as it was. The bytes go to a temporary
// file beside it, which takes its place at the end. "-" is standard output; that, devices and pipes
// are written directly.
//
//     struct output out;
//     TRY(output_open(&out, path));
//     return output_close(&out, write_everything(&out));
#pragma once

#include "base/buffer.h"
#include "base/temporary.h"

struct output {
    struct buffer buffer;  // Append here, and call output_drain() now and then.
    const char *path;      // For messages.
    char *destination;     // NULL when writing directly.
    const char *temporary; // Likewise. A child process may open the unfinished file by this path.
    struct temporary file;
    int fd;
};

// `path` must outlive the output. After a failure there is nothing to close.
MUST_CHECK struct error *output_open(struct output *out, const char *path);

// Writes the buffer out if it has grown large.
MUST_CHECK struct error *output_drain(struct output *out);

// Writes `size` bytes after those in the buffer, without copying them.
MUST_CHECK struct error *output_write(struct output *out, const void *bytes, size_t size);

// Puts the new file in place if `outcome` is NULL, and else discards it. Returns the first error.
MUST_CHECK struct error *output_close(struct output *out, struct error *outcome);
