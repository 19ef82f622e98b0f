// Gives call stacks to the samples of `perf record --call-graph dwarf`, which hold the registers
// and a copy of the top of the stack instead. One of these serves one recording.
#pragma once

#include "counts/account.h"
#include "trace/trace.h"

struct stack_dumps;

// NULL if memory ran out.
struct stack_dumps *stack_dumps_create(unsigned threads);
void stack_dumps_destroy(struct stack_dumps *dumps);

// Says where the file is that mappings were bound to as `target`; it may have moved since it ran.
// `path` is borrowed. One thread may call this while others walk.
MUST_CHECK struct error *stack_dumps_locate(struct stack_dumps *dumps, uint32_t target,
                                            const char *path);

// Points `*samples` at copies that have frames, which last until this worker's next call.
MUST_CHECK struct error *stack_dumps_walk(struct stack_dumps *dumps, unsigned worker,
                                          const struct sample **samples, size_t count);

// The doubts about stacks that could not be walked to their end.
struct account stack_dumps_account(const struct stack_dumps *dumps);
