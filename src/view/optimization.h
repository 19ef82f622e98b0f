// What optimize found, for people and for programs. docs/optimizing.md lists the keys of the JSON.
#pragma once

#include "jobs/optimize/optimize.h"

void optimization_as_text(const struct optimize_result *result, const char *folder,
                          struct buffer *out);
void optimization_as_json(const struct optimize_result *result, struct buffer *out);
