// An inspection, for people and for programs. docs/recordings.md lists the keys of the JSON.
#pragma once

#include "api/inspect.h"
#include "base/buffer.h"

void inspection_as_text(const struct inspection *inspection, struct buffer *out);
void inspection_as_json(const struct inspection *inspection, struct buffer *out);
