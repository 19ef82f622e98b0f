// All that is made from a command's table of flags: the parser, help, manual pages and completions.
// This is the parser, which takes the spellings that LLVM's tools accept.
#pragma once

#include "base/arena.h"
#include "cli/command.h"

enum request { REQUEST_RUN, REQUEST_HELP, REQUEST_HELP_ALL, REQUEST_VERSION };

// What `word` asks for if it is one of the flags that every command has, and else REQUEST_RUN.
enum request request_of(const char *word);

bool flag_takes_value(const struct flag *flag);

// Stores the flags among `words` in the invocation's settings, which start as the command's
// defaults, and adds the other words to its arguments. Text that it has to make lives in `arena`.
// Call flags_release() afterwards, even after a failure.
MUST_CHECK struct error *flags_parse(const struct command *command, char **words,
                                     struct arena *arena, struct invocation *invocation,
                                     enum request *request);

void flags_release(const struct command *command, struct invocation *invocation);
