// The counting rules that profiles by lines share, with contexts or without.
#pragma once

#include "generate/generator.h"

// A source position as the profile names it: with its base discriminator.
struct location lines_location(const struct generator *generator, struct location raw);

// A line ran as often as its most frequent instruction, times the copies that were made of it.
MUST_CHECK struct error *lines_raise_body(struct generator *generator, struct context *node,
                                          const struct source_span *span, uint64_t count);

// The name that calls to `address` are counted under, as generator_callee() gives it.
MUST_CHECK struct error *lines_callee(struct generator *generator, uint64_t address,
                                      const struct name **out);

// Finds or adds the node of `scope` in a nested profile.
MUST_CHECK struct error *lines_node(struct generator *generator, const struct scope *scope,
                                    struct context **out);
