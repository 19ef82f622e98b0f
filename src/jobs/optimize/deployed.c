// Recordings from production: which of their binaries stands for which product of the build.
#include "base/file_kind.h"
#include "elf/elf_file.h"
#include "jobs/optimize/job.h"
#include "profile/lookup_names.h"

// Only a file that cleaning may remove is copied, as a copy loses its separate debug information.
static struct error *add_deployed(struct optimize_job *job, const char *path)
{
    for (size_t i = 0; i < job->deployed.count; i++)
        if (!strcmp(job->deployed.items[i].name, path))
            return NULL;
    struct deployed deployed = {.name = arena_printf(job->arena, "%s", path)};
    TRY_ALLOC(deployed.path = deployed.name);
    char real[PATH_MAX];
    if (realpath(path, real) && path_below(job->root, real)) {
        const char *folder;
        TRY(folder_make_unique(job->workspace, job->arena, &folder));
        TRY_ALLOC(deployed.path = arena_printf(job->arena, "%s/%s", folder, basename(path)));
        TRY(file_copy(real, deployed.path));
    }
    TRY_ALLOC(VEC_PUSH(&job->deployed, deployed));
    return NULL;
}

// A binary that the user gave takes the name that it ran under. Returns whether there is one.
static bool name_given_binary(struct optimize_job *job, const struct mapped_file *file)
{
    for (size_t i = 0; file->build_id.size && i < job->deployed.count; i++) {
        struct deployed *deployed = &job->deployed.items[i];
        struct elf_file elf;
        error_free(elf_open(&elf, deployed->path));
        bool is_it = elf.build_id.size && !memcmp(elf.build_id.data, file->build_id.data,
                                                  MIN(elf.build_id.size, file->build_id.size));
        elf_close(&elf);
        const char *name = is_it ? arena_printf(job->arena, "%s", file->path) : NULL;
        if (name) {
            deployed->name = name;
            return true;
        }
    }
    return false;
}

static struct error *add_sampled_files(struct optimize_job *job, const char *recording)
{
    struct trace_options options = {.threads = job->options.threads, job->options.warnings};
    struct trace_summary summary;
    struct error *error = trace_read(recording, &options, &(struct trace_consumer){0}, &summary);
    for (size_t i = 0; !error && i < summary.file_count; i++) {
        struct stat status;
        const char *path = summary.files[i].path;
        if (summary.files[i].samples && !name_given_binary(job, &summary.files[i]) &&
            !stat(path, &status) && S_ISREG(status.st_mode))
            error = add_deployed(job, path);
    }
    trace_summary_deinit(&summary);
    return error;
}

struct error *deployed_gather(struct optimize_job *job)
{
    const struct optimize_options *options = &job->options;
    struct binary_options opening = {.threads = options->threads, .warnings = options->warnings};
    for (size_t i = 0; i < options->binary_count; i++) {
        struct binary *binary;
        TRY(binary_open(options->binaries[i], &opening, &binary));
        struct error *error = binary_check_usable(binary);
        binary_close(binary);
        TRY(error ? error : add_deployed(job, options->binaries[i]));
    }
    for (size_t i = 0; i < options->recording_count; i++) {
        const char *path = options->recordings[i];
        enum file_kind kind = FILE_EMPTY;
        struct stat status;
        if (!strcmp(path, "-") || (!stat(path, &status) && S_ISFIFO(status.st_mode)))
            return error_new(ERROR_USAGE, "%s: optimize reads a recording twice; save it in a file",
                             path);
        if (!file_kind_at(path, &kind) || kind != FILE_COUNTS)
            TRY(add_sampled_files(job, path));
    }
    return NULL;
}

static bool is_executable(const char *path)
{
    struct warnings unheard = WARNINGS_INIT;
    struct binary *binary = NULL;
    error_free(
        binary_open(path, &(struct binary_options){.threads = 1, .warnings = &unheard}, &binary));
    // The C library can be run too.
    bool found = binary && binary_info(binary)->is_executable && !strstr(basename(path), ".so");
    binary_close(binary);
    warnings_deinit(&unheard);
    return found;
}

static const struct deployed *by_identity(const struct optimize_job *job, const char *product)
{
    for (size_t i = 0; i < job->deployed.count; i++) {
        const struct deployed *deployed = &job->deployed.items[i];
        if (!strcmp(basename(deployed->name), basename(product)) ||
            have_same_build_id(deployed->path, product))
            return deployed;
    }
    return NULL;
}

// A program is often deployed under another name. If no name matches, the first executable that the
// user gave, or else the busiest, is taken for the first that the test ran.
static const struct deployed *by_elimination(const struct optimize_job *job, size_t product)
{
    for (size_t i = 0; i < job->products.count; i++)
        if (by_identity(job, job->products.items[i]) ||
            (i <= product && is_executable(job->products.items[i]) != (i == product)))
            return NULL;
    for (size_t i = 0; i < job->deployed.count; i++)
        if (is_executable(job->deployed.items[i].path))
            return &job->deployed.items[i];
    return NULL;
}

const struct deployed *deployed_for(const struct optimize_job *job, size_t product)
{
    const struct deployed *found = by_identity(job, job->products.items[product]);
    return found ? found : by_elimination(job, product);
}

static bool has_unique_names(const struct binary *binary)
{
    size_t count;
    const struct function *functions = binary_functions(binary, &count);
    for (size_t i = 0; i < count; i++)
        if (is_unique_name(functions[i].name->text))
            return true;
    return false;
}

static struct error *kind_of(struct optimize_job *job, const struct deployed *deployed,
                             unsigned *out)
{
    struct binary_options opening = {.threads = job->options.threads,
                                     .warnings = job->options.warnings};
    struct binary *binary;
    TRY(binary_open(deployed->path, &opening, &binary));
    struct binary_info info = *binary_info(binary);
    struct error *unusable = binary_check_usable(binary);
    if (job->basis.compiler.family == COMPILER_CLANG)
        job->basis.has_plain_names |= !has_unique_names(binary);
    binary_close(binary);
    *out =
        info.has_probes && job->basis.compiler.family == COMPILER_CLANG ? PART_PROBES : PART_LINES;
    if (!unusable)
        return NULL;
    error_free(unusable);
    return error_new(ERROR_USAGE,
                     "%s: it is stripped, or has no debug information; give the copy that has it "
                     "with --binary, or deploy and record a build with %s",
                     deployed->name, compiler_recipe(job->basis.compiler)->line_flags);
}

struct error *deployed_kind(struct optimize_job *job, unsigned *out)
{
    for (size_t i = 0; i < job->products.count; i++) {
        const struct deployed *deployed = deployed_for(job, i);
        if (deployed)
            return kind_of(job, deployed, out);
    }
    return error_new(ERROR_USAGE,
                     "%s: none of its samples is in a file named %s that is on this machine; give "
                     "the binary that was recorded with --binary",
                     job->options.recordings[0], basename(job->products.items[0]));
}
