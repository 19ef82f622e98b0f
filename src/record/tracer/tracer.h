// The tracer records from outside. It shares no code, memory, signal handler, file or limit with
// the program, and is attached to one thread at a time, for a tenth of a millisecond.
//
//     pace      when to look                      trigger   stopping a thread in user code
//     census    which threads there are           visit     the burst, through system calls
//     hold      ptrace                            mend      what a stop did to a system call
#pragma once

#include "record/child.h"
#include "record/source.h"

// Why this machine lets us trace no child of ours; NULL if it does. The texts name the setting.
const char *tracer_obstacle(void);

// The same for attaching to a process that runs.
const char *tracer_attach_obstacle(pid_t pid);

// `child` may be started later. It and the other arguments must outlive the source.
MUST_CHECK struct error *tracer_create(struct output *output, const struct record_options *options,
                                       bool agent_stands_by, struct child *child,
                                       struct sample_source **out);
