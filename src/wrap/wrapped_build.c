#include "wrap/wrapped_build.h"

#include "base/embedded_library.h"
#include "base/files.h"
#include "hook/protocol.h"

#include <fcntl.h>
#include <unistd.h>

// From hook_image.S.
extern const uint8_t csprof_hook_image[];
extern const uint64_t csprof_hook_image_size;

static struct error *add_link(const char *folder, const char *name, const char *target,
                              struct arena *arena)
{
    const char *path = arena_printf(arena, "%s/%s", folder, name);
    TRY_ALLOC(path && target);
    return symlink(target, path) ? error_from_errno(path, "write") : NULL;
}

static struct error *prepare_meeting(const struct build_request *request, const char *folder,
                                     struct arena *arena)
{
    char root[PATH_MAX];
    if (!getcwd(root, sizeof root))
        return error_from_errno(".", "find the current folder");
    TRY(add_link(folder, MEETING_WRAPPER, arena_printf(arena, "/proc/%d/exe", getpid()), arena));
    TRY(add_link(folder, MEETING_ROOT, root, arena));
    TRY(add_link(folder, MEETING_PROFILES, request->profiles, arena));
    const char *recipe = arena_printf(arena, "%s/" RECIPE_FILE, folder);
    TRY_ALLOC(recipe);
    return recipe_write(request->recipe, recipe);
}

// The times of files lag behind the system's clock by up to a tick.
static struct error *touch(const char *path, struct timespec *time)
{
    struct stat status;
    if (utimensat(AT_FDCWD, path, NULL, 0) || stat(path, &status))
        return error_from_errno(path, "write");
    *time = status.st_mtim;
    return NULL;
}

static struct error *run_hooked(struct shell *shell, const struct build_request *request,
                                struct arena *arena, struct wrapped_build *build)
{
    struct embedded_library hook = {
        "hook", "the hook for compilers", {csprof_hook_image, csprof_hook_image_size}};
    char path[PATH_MAX];
    TRY(embedded_library_install(&hook, path));
    // Other libraries that catch execve() must come first, as the hook passes nothing on to them.
    const char *others = getenv("LD_PRELOAD"), *sanitizer = getenv("ASAN_OPTIONS");
    const char *variables[] = {
        arena_printf(arena, "LD_PRELOAD=%s%s%s", others ? others : "", others ? ":" : "", path),
        // A tool of the build that has AddressSanitizer would refuse to run after a preloaded
        // library.
        arena_printf(arena, "ASAN_OPTIONS=verify_asan_link_order=0:%s", sanitizer ? sanitizer : ""),
        arena_printf(arena, HOOK_VARIABLE "=%s/" MEETING_WRAPPER, build->folder),
        // A cache knows nothing of our flags, and would answer without running the compiler.
        "CCACHE_DISABLE=1",
        NULL,
    };
    TRY_ALLOC(variables[0] && variables[1] && variables[2]);
    struct shell_command command = {.text = request->command,
                                    .variables = variables,
                                    .in_foreground = request->in_foreground,
                                    .output = build->output,
                                    .errors = build->output};
    return shell_run(shell, &command, &build->outcome);
}

struct error *wrapped_build_run(struct shell *shell, const struct build_request *request,
                                struct arena *arena, struct wrapped_build *out)
{
    TRY(folder_make_unique(request->workspace, arena, &out->folder));
    TRY(prepare_meeting(request, out->folder, arena));
    const char *log = arena_printf(arena, "%s/" MEETING_LOG, out->folder);
    TRY_ALLOC(log && (out->output = arena_printf(arena, "%s/output", out->folder)));
    TRY(file_write(log, (struct bytes){0}));
    TRY(touch(log, &out->started));
    TRY(run_hooked(shell, request, arena, out));
    TRY(touch(log, &out->ended));
    TRY(build_log_read(log, arena, &out->steps));
    for (size_t i = 0; i < out->steps.count; i++)
        out->overhead += out->steps.items[i].seconds;
    return NULL;
}

bool wrapped_build_made(const struct wrapped_build *build, const char *path)
{
    struct stat status;
    return !stat(path, &status) && S_ISREG(status.st_mode) &&
           !time_is_before(status.st_ctim, build->started) &&
           !time_is_before(build->ended, status.st_mtim);
}

const struct build_step *wrapped_build_link(const struct wrapped_build *build,
                                            const struct recipe *recipe,
                                            const struct recipe_entry *program)
{
    const struct build_step *found = NULL;
    for (size_t i = 0; i < build->steps.count; i++) {
        const struct build_step *step = &build->steps.items[i];
        if (step->kind == STEP_LINK && step->took_recipe &&
            recipe_program(recipe, step->key) == program &&
            (!found || strcmp(found->key, program->key) != 0 || !strcmp(step->key, program->key)))
            found = step;
    }
    return found;
}

const struct build_step *wrapped_build_first(const struct wrapped_build *build,
                                             enum build_step_kind kind)
{
    for (size_t i = 0; i < build->steps.count; i++)
        if (build->steps.items[i].kind == kind)
            return &build->steps.items[i];
    return NULL;
}

struct error *wrapped_build_missed(const struct wrapped_build *build, const struct recipe *recipe,
                                   recipe_entries *out)
{
    bool *is_compiled = calloc(recipe->sources.count + 1, sizeof *is_compiled), fits = true;
    TRY_ALLOC(is_compiled);
    for (size_t i = 0; i < build->steps.count; i++) {
        const struct build_step *step = &build->steps.items[i];
        const struct recipe_entry *source = recipe_find(&recipe->sources, step->key);
        if (source && step->kind == STEP_SOURCE && step->took_recipe)
            is_compiled[source - recipe->sources.items] = true;
    }
    for (size_t i = 0; fits && i < recipe->sources.count; i++)
        if (!is_compiled[i] && !recipe->sources.items[i].is_skipped)
            fits = VEC_PUSH(out, recipe->sources.items[i]);
    free(is_compiled);
    return fits ? NULL : error_no_memory();
}

void wrapped_build_deinit(struct wrapped_build *build)
{
    VEC_FREE(&build->steps);
}
