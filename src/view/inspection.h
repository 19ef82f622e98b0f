// An inspection, for people and for programs. docs/generating.md lists the keys of the JSON.
#pragma once

#include "base/buffer.h"
#include "jobs/inspect/inspect.h"

void inspection_as_text(const struct inspection *inspection, struct buffer *out);
void inspection_as_json(const struct inspection *inspection, struct buffer *out);
