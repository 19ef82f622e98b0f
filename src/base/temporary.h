// A file that is not to outlive the process unless it is finished. It has no name at all where the
// file system allows (O_TMPFILE), so that nothing is left even after SIGKILL. Elsewhere, as on NFS,
// it has a hidden name, which a program may remove from its signal handlers.
//
// The functions that can fail return false or -1, and set errno.
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct temporary {
    char *path;    // By which this process and its children can open it.
    bool is_named; // Else `path` is in /proc.
};

// Opens an empty file in the directory of `destination`, and returns its descriptor.
int temporary_open(struct temporary *file, const char *destination);

// Closes `fd` and puts the file in the place of `destination`. After a failure that is as it was.
bool temporary_finish(struct temporary *file, int fd, const char *destination);

// Removes the file unless it was finished. A zeroed one may be given.
void temporary_deinit(struct temporary *file);

// Opens an empty file in `directory` for reading and writing. It goes when it is closed.
int temporary_open_scratch(const char *directory);

// For the handler of a signal that ends the process.
void temporaries_remove(void);
