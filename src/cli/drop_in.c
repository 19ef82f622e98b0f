#include "cli/drop_in.h"

#include "base/file_kind.h"
#include "base/path_search.h"
#include "cli/flags/flags.h"
#include "cli/flags/words.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

// How many candidates earlier csprofs in this process have passed. Each goes on from there, so two
// copies on PATH, or a wrapper script around one, cannot hand the work back and forth.
#define CANDIDATES_PASSED "CSPROF_PROFDATA_PASSED"

bool is_named_as(const char *path, const char *tool)
{
    const char *name = basename(path);
    if (strncmp(name, tool, strlen(tool)) != 0)
        return false;
    const char *rest = name + strlen(tool);
    return !*rest || (*rest == '-' && rest[1] && !rest[1 + strspn(rest + 1, "0123456789.")]);
}

static bool is_flag_named(const char *word, const char *name)
{
    return word[0] == '-' && !strcmp(word + (word[1] == '-' ? 2 : 1), name);
}

// A pipe is never opened, as its data would be gone for whoever does the work.
static bool names_sample_profile(const char *word)
{
    enum file_kind kind;
    return *word != '-' && file_kind_at(word, &kind) && file_is_profile(kind);
}

// The last of --sample, --instr and --memory decides, and without one the inputs do.
static struct error *scan_words(struct words *words, bool *is_sample)
{
    bool stated = false;
    for (const char *word, *previous = "";; previous = word) {
        TRY(words_next(words, &word));
        if (!word)
            return NULL;
        if (is_flag_named(word, "sample") || is_flag_named(word, "instr") ||
            is_flag_named(word, "memory")) {
            *is_sample = is_flag_named(word, "sample");
            stated = true;
        } else if (!stated && !*is_sample && !is_flag_named(previous, "o") &&
                   !is_flag_named(previous, "output") &&
                   !is_flag_named(previous, "supplement-instr-with-sample")) {
            *is_sample = names_sample_profile(word);
        }
    }
}

static struct error *is_sample_work(char **arguments, bool *is_sample)
{
    struct arena arena = {0};
    struct words words = {.rest = arguments, .arena = &arena};
    struct error *error = scan_words(&words, is_sample);
    words_deinit(&words);
    arena_deinit(&arena);
    return error;
}

static bool is_this_program(const char *path)
{
    struct stat other;
    struct stat self;
    return !stat(path, &other) && !stat("/proc/self/exe", &self) && other.st_ino == self.st_ino &&
           other.st_dev == self.st_dev;
}

// Returns only if no directory on PATH has another program of that name, or it does not start.
static struct error *run_from_path(const char *name, char **argv, struct path_search *search)
{
    const char *passed = getenv(CANDIDATES_PASSED);
    unsigned long first = passed ? strtoul(passed, NULL, 10) : 0;
    search->rest = path_search_begin().rest;
    for (char path[PATH_MAX]; path_search_next(search, name, path);) {
        if (search->tried <= first || is_this_program(path))
            continue;
        char number[24];
        snprintf(number, sizeof number, "%lu", search->tried);
        TRY_ALLOC(setenv(CANDIDATES_PASSED, number, true) == 0);
        char *own_name = argv[0];
        argv[0] = path;
        execv(path, argv);
        argv[0] = own_name;
        return error_from_errno(path, "run it");
    }
    return NULL;
}

static bool asks_about_tool(char **arguments)
{
    while (*arguments && request_of(*arguments) == REQUEST_RUN)
        arguments++;
    return *arguments;
}

struct error *hand_over_unless_sample(char **argv)
{
    bool is_sample = false;
    TRY(is_sample_work(argv + 1, &is_sample));
    if (is_sample)
        return NULL;
    const char *name = basename(argv[0]);
    struct path_search search = {0};
    struct error *error = run_from_path(name, argv, &search);
    if (!error)
        error = run_from_path("llvm-profdata", argv, &search);
    if (error || asks_about_tool(argv + 1))
        return error;
    return error_new(ERROR_USAGE,
                     "this %s is csprof, which works on sample profiles, and PATH has no other to "
                     "hand the work to; put LLVM's after it on PATH, or give --sample",
                     name);
}
