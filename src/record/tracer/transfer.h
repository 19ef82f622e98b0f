// The system calls that move all their bytes unless a signal stops them, and the calls that move
// the rest.
#pragma once

#include "burst/cpu.h"

#include <sys/socket.h>

// What a vectored call is given in place of its own list.
struct transfer_scratch {
    struct iovec piece;
    struct msghdr message;
};

struct transfer {
    pid_t tid;
    struct system_call call;
    const struct transfer_kind *kind;
    size_t done;
    uint64_t scratch; // Below the thread's stack pointer.
    bool used_scratch;
    struct transfer_scratch saved; // What was there.
};

// False unless `call` is of that kind, and has moved some of its bytes but not all.
bool transfer_begin(struct transfer *transfer, pid_t tid, const struct system_call *call,
                    uint64_t sp);

// Makes the same call for the next piece after `done`, and returns its size; 0 if there is none.
size_t transfer_next_call(struct transfer *transfer, struct system_call *out);

void transfer_end(struct transfer *transfer);
