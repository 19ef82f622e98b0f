// Writing to descriptors, whatever state the process was started in.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// A new file gets the number of a closed standard stream, and with it whatever is printed there.
// This moves it to 3 or above. It returns -1, with errno set, if `fd` is -1 or cannot be moved.
int descriptor_past_standard(int fd);

// False, with errno set, if not all was written. A closed pipe or the limit on file size is such a
// failure and raises no signal, whatever the process does about SIGPIPE and SIGXFSZ.
bool descriptor_write(int fd, const void *bytes, size_t size);
