// The words of a command line, with each @FILE replaced by the words in that file.
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "cli/flags/table.h"

struct words {
    char **rest;                // Of the command line itself; ended by NULL.
    struct arena *arena;        // Holds the words that come from files.
    bool literal;               // Leave @FILE as it is.
    struct string_list pending; // From files, the next one last.
    unsigned files_read;
};

// Sets `*word` to NULL at the end.
MUST_CHECK struct error *words_next(struct words *words, const char **word);

void words_deinit(struct words *words);
