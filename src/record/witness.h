// An idle process in csprof's process group, which knows two things that csprof cannot: whether a
// signal went to the whole group, and whether the program has gone on while csprof is stopped.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct witness {
    pid_t pid;
    int line;
};

// All signals must be blocked. On failure, errno says why.
bool witness_start(struct witness *witness);
void witness_end(struct witness *witness);

// Whether the witness got this signal too. Asking takes it from the witness.
bool witness_saw(struct witness *witness, int number);

// Until the next call, the witness sends us SIGCONT if `program` is not stopped. 0 is for none.
void witness_watch(struct witness *witness, pid_t program);
