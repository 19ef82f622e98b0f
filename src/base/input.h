// A whole file in memory: mapped if it is a regular file, and else read. "-" is standard input.
#pragma once

#include "base/cursor.h"
#include "base/error.h"

struct input {
    struct bytes bytes;
    bool mapped;
};

// After a failure `*input` is empty, and closing it does no harm.
MUST_CHECK struct error *input_open(struct input *input, const char *path);

// Says that `part` will not be read again soon, so that its pages stop counting as resident.
void input_release(const struct input *input, struct bytes part);

void input_close(struct input *input);
