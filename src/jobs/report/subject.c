#include "jobs/report/subject.h"

#include "base/file_kind.h"
#include "counts/counts_file.h"
#include "jobs/report/remedies.h"
#include "report/choices.h"

#include <sys/stat.h>

// Looking into a pipe would take from it, so that is taken for a profile. The readers tell of a
// file that is missing.
static struct error *find_kind(const char *path, enum file_kind *kind)
{
    struct stat status;
    *kind = FILE_TEXT_PROFILE;
    if (!strcmp(path, "-") || stat(path, &status))
        return NULL;
    if (S_ISDIR(status.st_mode))
        *kind = FILE_DIRECTORY;
    if (!S_ISREG(status.st_mode))
        return NULL;
    struct input file;
    TRY(input_open(&file, path));
    *kind = file_kind_of(file.bytes);
    input_close(&file);
    return NULL;
}

// `perf record --threads` writes a directory.
static bool holds_samples(enum file_kind kind, const char *binary)
{
    return kind == FILE_PERF_DATA || kind == FILE_PERF_SCRIPT || kind == FILE_COUNTS ||
           (kind == FILE_DIRECTORY && binary);
}

// Counts can be used only by the rules that made them, and a report has no flags for those.
static struct error *adopt_rules(const char *path, struct gen_options *gen)
{
    struct counts_file file;
    TRY(counts_file_open(&file, path));
    gen->rules = file.origin.rules;
    gen->precise = file.origin.rules.repair_stacks;
    gen->binary.ignore_probes = !file.origin.by_probes;
    gen->binary.ignore_symbols = file.origin.ignore_symbols;
    counts_file_close(&file);
    return NULL;
}

static struct error *list_inputs(struct subject *subject, struct subject_files files,
                                 struct gen_options *gen)
{
    bool has_rules = false;
    for (size_t i = 0; i < files.count; i++) {
        TRY_ALLOC(VEC_PUSH(&subject->inputs, (struct gen_input){files.paths[i], TRACE_DETECT}));
        enum file_kind kind;
        TRY(find_kind(files.paths[i], &kind));
        if (!has_rules && kind == FILE_COUNTS) {
            TRY(adopt_rules(files.paths[i], gen));
            has_rules = true;
        }
    }
    gen->inputs = subject->inputs.items;
    gen->input_count = files.count;
    return NULL;
}

// The lines that the terminal gets.
static struct error *list_account(struct page_recording *recording, const struct account *account)
{
    for (enum account_group group = GROUP_SAMPLES; group < GROUP_COUNT; group++) {
        struct account_page page = account_page(account, group);
        if ((group == GROUP_ENTRIES && recording->estimated) ||
            (group == GROUP_RANGES && page.used == page.total))
            continue;
        struct account_line used = {.unit = page.unit, .count = page.used, .total = page.total};
        TRY_ALLOC(!page.unit || VEC_PUSH(&recording->account, used));
        for (const struct reason *reason = page.reasons; page.reason_count--; reason++) {
            struct account_line line = {.cause = reason->cause,
                                        .remedy = report_remedy(reason),
                                        .count = reason->count,
                                        .is_doubt = group == GROUP_DOUBTS};
            TRY_ALLOC(reason->count <= reason->usual || VEC_PUSH(&recording->account, line));
        }
    }
    return NULL;
}

static struct error *list_files(struct page_recording *recording, const struct gen_job *job)
{
    struct sampled_files files = {0};
    bool listed = gen_list_files(job, &files);
    for (size_t i = 0; listed && i < files.count && files.items[i].samples; i++)
        listed = VEC_PUSH(&recording->files,
                          (struct file_share){files.items[i].path, files.items[i].samples});
    VEC_FREE(&files);
    TRY_ALLOC(listed);
    return NULL;
}

static struct error *describe_recording(struct subject *subject, const struct gen_options *gen)
{
    const struct binary_outcome *outcome = &subject->made.outcome;
    subject->recording = (struct page_recording){
        .inputs = gen->input_count,
        .precise = gen->precise,
        .estimated = outcome->estimated,
        .may_have_bursts = gen_may_have_bursts(subject->job),
        .wanted_samples = ENOUGH_PLAIN_SAMPLES,
    };
    subject->page.recording = &subject->recording;
    subject->page.density = outcome->density;
    TRY(list_account(&subject->recording, &outcome->account));
    return list_files(&subject->recording, subject->job);
}

static struct error *generate(struct subject *subject, struct subject_files files,
                              const struct report_options *options, struct warnings *warnings)
{
    subject->binary = files.binary;
    struct gen_options gen = GEN_DEFAULTS;
    gen.binaries = &subject->binary;
    gen.binary_count = 1;
    gen.binary.debug_path = files.debug_binary;
    gen.precise = options->precise;
    gen.keep_call_tree = true;
    gen.threads = options->threads;
    gen.trace.progress = options->progress;
    gen.trace.progress_context = options->progress_context;
    TRY(list_inputs(subject, files, &gen));
    TRY(gen_count(&gen, warnings, &subject->outcome, &subject->job));
    gen.output = files.paths[0]; // Only for the warnings.
    TRY(gen_generate(subject->job, 0, &gen, SPEND_COUNTS, &subject->made));
    if (subject->made.call_tree)
        TRY(mark_choices(subject->made.call_tree, subject->made.profile));
    return describe_recording(subject, &gen);
}

// Samples can be here only if they came through a pipe, which is now spent.
static struct error *parse_profile(const char *path, struct bytes file, struct profile **out)
{
    if (holds_samples(file_kind_of(file), NULL))
        return error_new(ERROR_USAGE,
                         "%s: report cannot read a recording or counts from a pipe or standard "
                         "input; save them to a file, and give its path",
                         path);
    return profile_parse(path, file, NULL, out);
}

static struct error *read_profile(struct subject *subject, const char *path)
{
    struct input file;
    TRY(input_open(&file, path));
    struct error *error = parse_profile(path, file.bytes, &subject->made.profile);
    input_close(&file);
    TRY(error);
    return profile_density_without_copies(subject->made.profile, &subject->page.density);
}

struct error *subject_load(struct subject *subject, struct subject_files files,
                           const struct report_options *options, struct warnings *warnings)
{
    const char *path = subject->page.path = files.paths[0];
    enum file_kind kind;
    TRY(find_kind(path, &kind));
    bool has_samples = holds_samples(kind, files.binary);
    if (has_samples && !files.binary)
        return error_new(ERROR_USAGE,
                         "%s: its samples have only addresses; name the program that ran with "
                         "--binary=FILE",
                         path);
    TRY(has_samples ? generate(subject, files, options, warnings) : read_profile(subject, path));
    if (!has_samples && files.count > 1)
        return error_new(ERROR_USAGE,
                         "report takes only one profile; add %s to the others with csprof merge, "
                         "or compare two with --base",
                         path);
    subject->shown = subject->made.call_tree ? subject->made.call_tree : subject->made.profile;
    return spellings_init(&subject->spellings, &subject->shown->names, true);
}

void subject_deinit(struct subject *subject)
{
    spellings_deinit(&subject->spellings);
    gen_profile_deinit(&subject->made);
    if (subject->job)
        gen_job_destroy(subject->job);
    VEC_FREE(&subject->inputs);
    gen_outcome_deinit(&subject->outcome);
    VEC_FREE(&subject->recording.account);
    VEC_FREE(&subject->recording.files);
}
