// shell/ runs the user's commands, and knows the usual ones of each build system.
//
// Between shell_begin() and shell_end(), the signals that ask us to stop are blocked. One that
// comes ends the running command, and makes that run and all later ones fail. So the caller always
// gets to put things in order.
#pragma once

#include "base/buffer.h"

#include <signal.h>

struct shell {
    sigset_t awaited, old_mask;
    struct sigaction old_sigchld;
    int interrupted_by; // A signal, or 0.
};

void shell_begin(struct shell *shell);
void shell_end(struct shell *shell);

// Fails if a signal has asked us to stop.
MUST_CHECK struct error *shell_check(struct shell *shell);

struct shell_command {
    const char *text;
    const char *const *variables; // Added to the environment: "NAME=value", up to a NULL. Or NULL.
    // In the foreground it has our streams and our terminal. Otherwise it has no input, and writes
    // to these files, which may be the same. NULL discards.
    bool in_foreground;
    const char *output, *errors;
    double time_limit; // In seconds; 0 is none.

    // If set, a copy of this process calls it in place of running `text`, and then ends.
    void (*body)(void *context);
    void *context;
};

struct shell_outcome {
    int status; // As wait() gives it; 0 is success.
    bool timed_out;
    double seconds;
};

// A command that fails is no error.
MUST_CHECK struct error *shell_run(struct shell *shell, const struct shell_command *command,
                                   struct shell_outcome *out);

// "exited with 2", and so on. It lasts as long as `text`.
enum { FAILURE_TEXT_SIZE = 64 };
const char *shell_failure(struct shell_outcome outcome, char text[FAILURE_TEXT_SIZE]);
