// Workers read inputs side by side, and then take turns, in the order of the inputs, to add theirs
// to the sum. The order matters, as the first input with a function gives its checksum and
// attributes. So there is one sum, and each worker holds one input.
#include "jobs/merge/sum.h"

#include "base/parallel.h"

struct summing {
    const struct merge_inputs *inputs;
    const struct merge_options *options;
    const struct renaming *renaming;
    struct matching *matching;
    struct warnings *warnings;

    pthread_mutex_t lock;
    pthread_cond_t turn_ended;
    size_t turn; // The input to be added next. The rest belongs to the worker that has it.

    struct profile *sum;
    const char *first_path; // The first input that had any function, which fixes the kind.
    size_t inputs_read;
    bool failed;
};

struct error *check_same_kind(const struct profile *a, const char *a_path, const struct profile *b,
                              const char *b_path, const char *verb)
{
    if (a->probe_based != b->probe_based)
        return error_new(ERROR_BAD_DATA,
                         "cannot %s %s, which is probe-based, with %s, which is line-based; use "
                         "profiles of builds that agree on -fpseudo-probe-for-profiling",
                         verb, a->probe_based ? a_path : b_path, a->probe_based ? b_path : a_path);
    if (a->flat_contexts != b->flat_contexts)
        return error_new(
            ERROR_BAD_DATA,
            "cannot %s %s, which has flat contexts, with %s, which has none; first "
            "convert one with 'csprof merge --convert-sample-profile-layout=nest' or '=cs'",
            verb, a->flat_contexts ? a_path : b_path, a->flat_contexts ? b_path : a_path);
    return NULL;
}

static struct error *check_kind(struct summing *s, const char *path, struct profile *part)
{
    if (!part->root.children.count) { // It goes with either kind.
        part->flat_contexts = part->probe_based = false;
        return NULL;
    }
    if (s->first_path)
        return check_same_kind(s->sum, s->first_path, part, path, "merge");
    s->first_path = path;
    return NULL;
}

static struct error *add_input(struct summing *s, const struct merge_input *input,
                               struct profile **part)
{
    TRY(check_kind(s, input->path, *part));
    if (s->options->drop_symbols)
        (*part)->symbols.count = 0;
    if (s->matching)
        TRY(matching_rename(s->matching, *part, input->path, s->renaming));
    const struct renaming *renaming = s->matching ? &s->matching->renaming : s->renaming;
    if (!s->inputs_read++ && input->weight == 1 && !renaming) {
        struct profile *empty = s->sum;
        s->sum = *part;
        *part = empty;
        return NULL;
    }
    if ((*part)->hashed_names)
        TRY(profile_hash_names(&s->sum));
    struct combination how = {.weight = input->weight, .renaming = renaming};
    TRY(profile_combine(s->sum, *part, &how));
    if (how.conflicts)
        warnings_add(
            s->warnings,
            "%s: left out %zu profile%s whose checksum differs from an earlier one's, such "
            "as %s; merge only profiles of the same source code",
            input->path, how.conflicts, how.conflicts == 1 ? "" : "s", how.first_conflict->text);
    return NULL;
}

static struct error *excuse(struct summing *s, struct error *error)
{
    if (s->options->failure_mode == FAIL_IF_ANY || error->kind == ERROR_NO_MEMORY)
        return error;
    warnings_add(s->warnings, "%s (this input is left out)", error->message);
    error_free(error);
    return NULL;
}

static struct error *read_and_add(void *context, unsigned worker, size_t index)
{
    (void)worker;
    struct summing *s = context;
    const struct merge_input *input = &s->inputs->items[index];
    struct profile *part = NULL;
    struct error *error = profile_read(input->path, &s->options->read, &part);

    pthread_mutex_lock(&s->lock);
    while (s->turn != index)
        pthread_cond_wait(&s->turn_ended, &s->lock);
    if (!s->failed)
        error = error ? excuse(s, error) : add_input(s, input, &part);
    s->failed |= error != NULL;
    s->turn++;
    pthread_mutex_unlock(&s->lock);
    pthread_cond_broadcast(&s->turn_ended);

    profile_destroy(part);
    return error;
}

struct error *sum_inputs(const struct merge_inputs *inputs, const struct merge_options *options,
                         const struct renaming *renaming, struct matching *matching,
                         struct warnings *warnings, struct profile **sum)
{
    struct summing s = {
        .inputs = inputs,
        .options = options,
        .renaming = renaming,
        .matching = matching,
        .warnings = warnings,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .turn_ended = PTHREAD_COND_INITIALIZER,
        .sum = profile_create(),
    };
    TRY_ALLOC(s.sum);
    struct error *error = parallel_for(options->threads, inputs->count, read_and_add, &s);
    *sum = s.sum;
    if (!error && !s.inputs_read && options->failure_mode == FAIL_IF_ALL)
        return error_new(ERROR_BAD_DATA, "no input could be read; see the warnings");
    return error;
}
