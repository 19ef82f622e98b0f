// The verdict of a check, for people and for programs. docs/builds.md lists the keys of the JSON.
#pragma once

#include "base/buffer.h"
#include "jobs/check.h"

void verdict_as_text(const struct check_verdict *verdict, const struct check_options *options,
                     struct buffer *out);
void verdict_as_json(const struct check_verdict *verdict, const struct check_options *options,
                     struct buffer *out);
