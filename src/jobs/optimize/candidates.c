// Which recipes are tried, in which order, and how one is chosen.
#include "base/clock.h"
#include "jobs/optimize/job.h"
#include "wrap/bolt.h"

struct attempt {
    enum compiler_family family; // Unknown stands for any.
    unsigned parts;
    bool refines; // The parts are added to the fastest so far.
};

// --effort takes these from the top. docs/performance.md has what they have gained.
static const struct attempt candidates[] = {
    {COMPILER_CLANG, PART_PROBES | PART_LTO, false},
    {COMPILER_CLANG, PART_LINES | PART_LTO, false},
    {COMPILER_CLANG, PART_PROBES, false},
    {COMPILER_CLANG, PART_LINES, false},
    {COMPILER_GCC, PART_LINES | PART_INLINE | PART_LTO, false},
    {COMPILER_GCC, PART_LINES | PART_INLINE, false},
    {COMPILER_GCC, PART_LINES, false},
    {COMPILER_GCC, PART_LTO, false},
    {COMPILER_RUSTC, PART_LINES | PART_LTO, false},
    {COMPILER_RUSTC, PART_LINES, false},
    {COMPILER_RUSTC, PART_LTO, false},
    {COMPILER_UNKNOWN, PART_SECOND_ROUND, true},
    {COMPILER_UNKNOWN, PART_BOLT, true},
    {COMPILER_CLANG, PART_PROBES | PART_NO_CONTEXTS | PART_LTO, false},
    {COMPILER_CLANG, PART_LTO, false},
};

struct search {
    struct optimize_job *job;
    VEC(struct attempt) plan;
    unsigned kinds;                      // Of profile, that can be had.
    struct trial *by_probes, *by_lines;  // The builds for recording.
    struct entrant *field[MAX_ENTRANTS]; // The leader, and those that have not raced yet.
    size_t field_size;
    double race_seconds;
};

_Static_assert(COUNT_OF(candidates) <= MAX_ENTRANTS, "all may be in one race");

static bool is_possible(const struct search *search, struct attempt candidate)
{
    char path[PATH_MAX];
    const struct optimize_job *job = search->job;
    for (size_t i = 0; i < search->plan.count; i++)
        if (search->plan.items[i].parts == candidate.parts)
            return false;
    return candidate.parts &&
           (!candidate.family || candidate.family == job->basis.compiler.family) &&
           !(candidate.parts & PARTS_WITH_PROFILE & ~search->kinds) &&
           !(candidate.parts & (PART_SECOND_ROUND | PART_BOLT) && job->options.recording_count) &&
           (!(candidate.parts & PART_BOLT) || find_bolt_tool("llvm-bolt", path));
}

static struct error *make_plan(struct search *search)
{
    struct optimize_job *job = search->job;
    search->kinds =
        *compiler_recipe(job->basis.compiler)->probe_flags ? PARTS_WITH_PROFILE : PART_LINES;
    if (job->options.recording_count)
        TRY(deployed_kind(job, &search->kinds));
    size_t races = 1;
    for (size_t i = 0; i < COUNT_OF(candidates) && search->plan.count < job->options.effort; i++) {
        struct attempt candidate = candidates[i];
        if (job->decides_lto)
            candidate.parts &= ~(unsigned)PART_LTO;
        if (!is_possible(search, candidate))
            continue;
        TRY_ALLOC(VEC_PUSH(&search->plan, candidate));
        races += candidate.refines;
    }
    // Half of the time is for choosing. A race gets a share for each build in it.
    search->race_seconds =
        job->options.timing_seconds / 2 / (double)(search->plan.count + 2 * races - 1);
    return NULL;
}

static void warn_of_old_objects(struct optimize_job *job, const struct trial *trial)
{
    const struct build_step *old = wrapped_build_first(&trial->build, STEP_OLD_OBJECT);
    if (old)
        warnings_add(job->options.warnings,
                     "%s is linked in but was not compiled again, so it gets no profile; if it is "
                     "built from source, let --clean remove it and any others like it",
                     shown_path(job, old->path));
}

static struct error *build_and_record(struct optimize_job *job, struct trial *trial)
{
    optimize_say(job, "  building it with %s, to be recorded",
                 trial->recipe.parts & PART_PROBES ? "probes" : "debug information");
    TRY(trial_make(job, trial));
    warn_of_old_objects(job, trial);
    return job->options.recording_count ? NULL : train(job, trial);
}

// A recipe without a profile needs only the lists of sources and programs, so any kind will do.
static struct error *recording_build(struct search *search, unsigned parts, struct trial **out)
{
    struct optimize_job *job = search->job;
    bool by_probes = parts & PARTS_WITH_PROFILE ? parts & PART_PROBES : search->kinds & PART_PROBES;
    struct trial **trial = by_probes ? &search->by_probes : &search->by_lines;
    if (!*trial) {
        TRY(trial_create(job, by_probes ? PART_PROBES : PART_LINES, trial));
        TRY(trial_set_lists(*trial, &job->basis, job->workspace));
        TRY(drop_if_failed(job, *trial, build_and_record(job, *trial)));
    }
    *out = *trial;
    return NULL;
}

static struct error *hold_race(struct search *search)
{
    struct optimize_job *job = search->job;
    if (search->field_size)
        TRY(complete_tree(job));
    if (search->field_size < 2)
        return NULL;
    double seconds = search->race_seconds * (double)(search->field_size + 1), start = seconds_now();
    optimize_say(job, "timing %zu candidates beside your build", search->field_size);
    struct track track = test_track(job);
    struct entrant *leader;
    TRY(race(&track, search->field, search->field_size, seconds, &leader));
    job->result->timing_seconds += seconds_now() - start;
    search->field[0] = leader;
    search->field_size = leader != NULL;
    if (leader)
        optimize_say(job, "  %s leads, at about %.2f", ((struct trial *)leader->build)->name,
                     leader->speed_up.value);
    return NULL;
}

// Of those with a profile, if the leader has none.
static struct trial *trial_to_refine(const struct search *search)
{
    struct trial *best = search->field_size ? search->field[0]->build : NULL;
    if (!best || best->recipe.parts & PARTS_WITH_PROFILE)
        return best;
    best = NULL;
    for (size_t i = 0; i < search->job->trials.count; i++) {
        struct trial *trial = search->job->trials.items[i];
        if (trial->is_candidate && !trial->why_dropped &&
            trial->recipe.parts & PARTS_WITH_PROFILE &&
            (!best || trial->entrant.speed_up.value > best->entrant.speed_up.value))
            best = trial;
    }
    return best;
}

static struct error *teach(struct optimize_job *job, struct trial *source, struct trial *trial)
{
    if (source->why_dropped)
        return error_new(ERROR_BAD_DATA, "for recording, %s", source->why_dropped);
    const struct lesson *lesson;
    TRY(learn_profiles(job, source, trial->recipe.parts, &lesson));
    return trial_set_lists(trial, &lesson->recipe, lesson->folder);
}

static struct error *prepare(struct search *search, struct attempt candidate, struct trial *leader,
                             struct trial *trial)
{
    struct optimize_job *job = search->job;
    if (!candidate.refines) {
        struct trial *source;
        TRY(recording_build(search, candidate.parts, &source));
        return teach(job, source, trial);
    }
    if (candidate.parts & PART_SECOND_ROUND)
        return teach(job, leader, trial);
    TRY(trial_set_lists(trial, &leader->recipe, leader->profiles));
    if (!(candidate.parts & PART_BOLT))
        return NULL;
    TRY(train(job, leader));
    return learn_layouts(job, leader, trial);
}

static struct error *build_candidate(struct search *search, struct attempt candidate,
                                     struct trial *leader, struct trial *trial)
{
    TRY(prepare(search, candidate, leader, trial));
    optimize_say(search->job, "  building");
    TRY(trial_make(search->job, trial));
    TRY(test_once(search->job, trial));
    search->field[search->field_size++] = &trial->entrant;
    return NULL;
}

static struct error *try_candidate(struct search *search, size_t index)
{
    struct optimize_job *job = search->job;
    struct attempt candidate = search->plan.items[index];
    struct trial *leader = NULL, *trial;
    if (candidate.refines) {
        TRY(hold_race(search));
        if (!(leader = trial_to_refine(search)))
            return NULL;
    }
    TRY(trial_create(job, candidate.parts | (leader ? leader->recipe.parts : 0), &trial));
    trial->is_candidate = true;
    optimize_say(job, "candidate %zu of %zu: %s", index + 1, search->plan.count, trial->name);
    return drop_if_failed(job, trial, build_candidate(search, candidate, leader, trial));
}

// A leader may yet fail its test, and the others then get another chance.
static void reopen_field(struct search *search)
{
    search->field_size = 0;
    for (size_t i = 0; i < search->job->trials.count; i++) {
        struct trial *trial = search->job->trials.items[i];
        if (trial->is_candidate && !trial->why_dropped)
            search->field[search->field_size++] = &trial->entrant;
    }
}

static struct error *prove_leader(struct search *search, struct trial **winner)
{
    struct optimize_job *job = search->job;
    struct optimize_result *result = job->result;
    TRY(hold_race(search));
    struct trial *leader = search->field_size ? search->field[0]->build : NULL;
    if (!leader)
        return NULL;
    optimize_say(job, "timing %s in fresh rounds, beside your build and a copy of that",
                 leader->name);
    struct track track = test_track(job);
    double start = seconds_now();
    TRY(prove(&track, &leader->entrant, job->options.timing_seconds / 2, &result->proof));
    result->timing_seconds += seconds_now() - start;
    if (leader->why_dropped)
        return NULL;
    if (!leader->entrant.speed_up.pairs) // It had nobody to race.
        leader->entrant.speed_up = result->proof.speed_up;
    result->finalist = leader->name;
    *winner = result->proof.is_faster ? leader : job->plain;
    return NULL;
}

static struct error *run_search(struct search *search, struct trial **winner)
{
    struct optimize_result *result = search->job->result;
    TRY(make_plan(search));
    for (size_t i = 0; i < search->plan.count; i++)
        TRY(try_candidate(search, i));
    do {
        TRY(prove_leader(search, winner));
        reopen_field(search);
    } while (!result->finalist && search->field_size);
    if (*winner == search->job->plain)
        result->why_plain = result->finalist ? "no recipe beats it by more than the noise"
                                             : "every candidate was dropped";
    return NULL;
}

struct error *choose_recipe(struct optimize_job *job, struct trial **winner)
{
    struct search search = {.job = job};
    struct error *error = run_search(&search, winner);
    VEC_FREE(&search.plan);
    return error;
}
