// The user's own build, and what it shows of the project.
#include "base/path_search.h"
#include "base/span.h"
#include "elf/elf_file.h"
#include "jobs/optimize/job.h"

#include <unistd.h>

// A check that the build makes for itself leaves nothing behind. make removes a source that it has
// generated, but keeps the object.
static uint64_t source_size(const struct build_step *step)
{
    return step->kind == STEP_SOURCE && step->compiler.family &&
                   (!access(step->path, F_OK) || !access(step->object, F_OK))
               ? step->size + 1
               : 0;
}

// A step of the compiler that read the most. A crate's root says little of its size, so rustc
// counts as that if it linked a program that ran.
static const struct build_step *step_of_main_compiler(struct optimize_job *job)
{
    for (size_t i = 0; i < job->products.count; i++) {
        const struct build_step *link = product_link(job, job->plain, i);
        if (link && link->compiler.family == COMPILER_RUSTC)
            return link;
    }
    struct {
        const struct build_step *step;
        uint64_t size;
    } shares[8] = {0}, *largest = shares;
    const build_steps *steps = &job->plain->build.steps;
    for (const struct build_step *step = steps->items; step < steps->items + steps->count; step++) {
        uint64_t size = source_size(step);
        size_t i = 0;
        while (i < COUNT_OF(shares) && shares[i].step &&
               !compiler_is_same_release(shares[i].step->compiler, step->compiler))
            i++;
        if (!size || i == COUNT_OF(shares))
            continue;
        shares[i].step = step;
        shares[i].size += size;
        largest = shares[i].size > largest->size ? &shares[i] : largest;
    }
    return largest->step;
}

// -Ofast would change how the program starts, and -Os means -O2 to the link.
static const char *level_for_link(const char *level)
{
    if (is_among(level, " 3 4 fast "))
        return "-O3";
    return is_among(level, " 2 s z ") ? "-O2" : "-O1";
}

// Clang looks beside itself, and then on PATH.
static struct error *find_lld(struct optimize_job *job, const char *clang)
{
    char found[PATH_MAX];
    const char *beside =
        arena_printf(job->arena, "%.*sld.lld", (int)(basename(clang) - clang), clang);
    TRY_ALLOC(beside);
    job->basis.links_with_lld = find_program(beside, found) || find_program("ld.lld", found);
    return NULL;
}

static bool holds_text(const char *program, struct bytes text)
{
    struct elf_file elf;
    error_free(elf_open(&elf, program));
    bool found = false;
    for (size_t i = 0; !found && i < elf.sections.count; i++) {
        const struct elf_section *section = &elf.sections.items[i];
        found = section->header.sh_type == SHT_PROGBITS && section->header.sh_flags & SHF_ALLOC &&
                !elf_is_code(section) && section->stored.size &&
                memmem(section->stored.data, section->stored.size, text.data, text.size);
    }
    elf_close(&elf);
    return found;
}

// Hiding a source's absolute path from the names of its static functions also changes __FILE__. So
// this looks in the programs for what all those paths start with.
static bool must_keep_paths(const build_steps *steps)
{
    struct bytes common = {0};
    for (const struct build_step *step = steps->items; step < steps->items + steps->count; step++) {
        if (!source_size(step) || step->detail[0] != '/')
            continue;
        if (strchr(step->detail, '=')) // The flag that hides it could not say so.
            return true;
        size_t same = 0;
        common = common.data ? common : span_of(step->detail);
        while (same < common.size && common.data[same] == (uint8_t)step->detail[same])
            same++;
        common.size = same;
    }
    for (size_t i = 0; common.size && i < steps->count; i++)
        if (steps->items[i].kind == STEP_LINK && holds_text(steps->items[i].path, common))
            return true;
    return false;
}

static struct error *list_sources(struct optimize_job *job)
{
    struct recipe *basis = &job->basis;
    const build_steps *steps = &job->plain->build.steps;
    uint64_t largest = 0;
    for (const struct build_step *step = steps->items; step < steps->items + steps->count; step++) {
        uint64_t size = source_size(step);
        bool is_ours = size && compiler_is_same_release(step->compiler, basis->compiler);
        if (step->kind != STEP_SOURCE)
            continue;
        TRY_ALLOC(
            VEC_PUSH(&basis->sources, (struct recipe_entry){step->key, .is_skipped = !is_ours}));
        if (size && !is_ours)
            warnings_add(
                job->options.warnings,
                "a recipe is for one compiler, %s %u, so what %s %u compiles stays as it is",
                compiler_name(basis->compiler.family), basis->compiler.major,
                compiler_name(step->compiler.family), step->compiler.major);
        if (is_ours && step->has_profile)
            return error_new(ERROR_USAGE,
                             "%s: the build already makes or uses a profile; take those flags out",
                             step->key);
        job->decides_lto |= is_ours && step->decides_lto;
        if (is_ours && build_step_optimizes(step) && size > largest) {
            largest = size;
            basis->level = level_for_link(step->level);
        }
    }
    recipe_sort(&basis->sources);
    return NULL;
}

// If a product is a copy that we cannot trace, the list stays empty, which stands for all.
static struct error *list_programs(struct optimize_job *job)
{
    for (size_t i = 0; i < job->products.count; i++) {
        const struct build_step *link = product_link(job, job->plain, i);
        if (!link) {
            job->basis.programs.count = 0;
            return NULL;
        }
        job->decides_lto |= link->decides_lto;
        TRY_ALLOC(VEC_PUSH(&job->basis.programs, (struct recipe_entry){.key = link->key}));
    }
    recipe_sort(&job->basis.programs);
    return NULL;
}

static struct error *error_no_compiler(const struct optimize_job *job)
{
    return error_new(
        ERROR_USAGE,
        "'%s' compiled nothing with Clang, GCC or rustc that csprof could see. If it "
        "was up to date, give the command that removes its products with --clean. "
        "csprof cannot see a compiler that "
        "a server, a container or an emptied environment runs, as with sccache, distcc "
        "and Bazel",
        job->options.build);
}

struct error *establish_baseline(struct optimize_job *job)
{
    optimize_say(job, "building as you do: %s", job->options.build);
    TRY(trial_create(job, 0, &job->plain));
    TRY(trial_clean(job, job->plain));
    TRY(trial_build(job, job->plain));
    if (!wrapped_build_first(&job->plain->build, STEP_SOURCE))
        return error_no_compiler(job);
    TRY(products_find(job));
    const struct build_step *step = step_of_main_compiler(job);
    if (!step)
        return error_no_compiler(job);
    job->basis.compiler = step->compiler;
    TRY(list_sources(job));
    TRY(list_programs(job));
    if (step->compiler.family == COMPILER_CLANG) {
        TRY(find_lld(job, step->tool));
        job->basis.has_plain_names = must_keep_paths(&job->plain->build.steps);
    }
    if (!job->basis.level)
        job->result->why_plain = "the build does not optimize, and no recipe changes that; build "
                                 "with -O2, or as a release";
    return NULL;
}
