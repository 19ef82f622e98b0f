#include "wrap/wrapper.h"

#include "base/clock.h"
#include "base/file_kind.h"
#include "base/files.h"
#include "hook/protocol.h"
#include "wrap/added_flags.h"
#include "wrap/after_link.h"
#include "wrap/configure_checks.h"
#include "wrap/identify.h"
#include "wrap/wrapped_build.h"

#include <errno.h>
#include <limits.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

struct wrapper {
    const char *tool;
    char **given; // The compiler's name and arguments.
    struct arena arena;
    char folder[PATH_MAX];
    const char *meeting, *root, *profiles;
    struct timespec started;
    struct recipe recipe;
    struct compiler compiler;
    struct compiler_command command;

    word_list keys;                    // Of the sources.
    const struct recipe_entry *source; // The first that the recipe covers, or NULL.
    const struct recipe_entry *program;
    struct build_step link;

    word_list words; // To run, if it takes the recipe.
    struct buffer steps;
    double asking_seconds;
};

static struct error *read_link(struct wrapper *w, const char *name, const char **out)
{
    const char *path = arena_printf(&w->arena, "%s/%s", w->meeting, name);
    TRY_ALLOC(path);
    char target[PATH_MAX];
    ssize_t length = readlink(path, target, sizeof target);
    if (length < 0)
        return error_from_errno(path, "read");
    TRY_ALLOC(*out = arena_string(&w->arena, target, (size_t)length));
    return NULL;
}

static struct error *join_meeting(struct wrapper *w)
{
    TRY(read_link(w, MEETING_ROOT, &w->root));
    TRY(read_link(w, MEETING_PROFILES, &w->profiles));
    const char *recipe = arena_printf(&w->arena, "%s/" RECIPE_FILE, w->meeting);
    const char *workspace = arena_printf(&w->arena, "%s/..", w->meeting);
    TRY_ALLOC(recipe && workspace);
    struct stat status;
    if (stat(recipe, &status))
        return error_from_errno(recipe, "read");
    w->started = status.st_mtim;
    TRY(recipe_read(recipe, &w->arena, &w->recipe));
    double before = seconds_now();
    TRY(identify_compiler(w->tool, workspace, &w->arena, &w->compiler));
    w->asking_seconds = seconds_now() - before;
    return NULL;
}

// The file need not exist yet.
static struct error *start_step(struct wrapper *w, enum build_step_kind kind, const char *given,
                                struct build_step *step)
{
    const struct compiler_command *command = &w->command;
    *step = (struct build_step){kind,
                                w->compiler,
                                .decides_lto = command->has_lto ||
                                               (kind == STEP_LINK && command->declines_lto),
                                .has_profile = command->has_profile,
                                .level = command->level ? command->level : "0",
                                .tool = w->tool};
    char real[PATH_MAX];
    const char *name = basename(given);
    const char *folder = arena_printf(&w->arena, "%.*s.", (int)(name - given), given);
    TRY_ALLOC(folder);
    step->path = realpath(given, real)
                     ? arena_printf(&w->arena, "%s", real)
                     : arena_printf(&w->arena, "%s/%s", realpath(folder, real) ? real : "", name);
    TRY_ALLOC(step->path);
    step->key = command->crate && kind != STEP_OLD_OBJECT
                    ? arena_printf(&w->arena, CRATE_KEY "%s", command->crate)
                    : recipe_key(w->root, step->path, &w->arena);
    TRY_ALLOC(step->key);
    return NULL;
}

static bool is_recipe_compiler(const struct wrapper *w)
{
    const struct compiler *own = &w->recipe.compiler;
    return w->recipe.parts && w->compiler.family == own->family &&
           compiler_recipe(w->compiler)->gcov_version == compiler_recipe(*own)->gcov_version;
}

static struct error *describe_source(struct wrapper *w, const char *given, struct build_step *step)
{
    TRY(start_step(w, STEP_SOURCE, given, step));
    struct stat status;
    step->size = stat(given, &status) ? 0 : (uint64_t)status.st_size;
    step->detail = given;
    const char *output = w->command.output, *name = basename(given), *dot = strrchr(name, '.');
    if (!w->command.writes_object || (!output && !dot))
        return NULL;
    step->object = output
                       ? arena_printf(&w->arena, "%s/%s", *output == '/' ? "" : w->folder, output)
                       : arena_printf(&w->arena, "%s/%.*s.o", w->folder, (int)(dot - name), name);
    return step->object ? NULL : error_no_memory();
}

static struct error *note_sources(struct wrapper *w)
{
    for (size_t i = 0; i < w->command.sources.count; i++) {
        struct build_step step;
        TRY(describe_source(w, w->command.sources.items[i], &step));
        const struct recipe_entry *source = recipe_source(&w->recipe, w->root, step.key);
        if (source && !strcmp(basename(source->key), basename(step.key)))
            step.key = source->key; // It has moved.
        TRY_ALLOC(VEC_PUSH(&w->keys, step.key));
        step.took_recipe = source && is_recipe_compiler(w);
        if (!w->source && step.took_recipe)
            w->source = source;

        if (!w->command.precompiles_header)
            append_build_step(&w->steps, &step);
    }
    return NULL;
}

static bool is_of_system(const char *path)
{
    return path_below("/usr/lib", path) || path_below("/usr/lib64", path) ||
           path_below("/usr/local/lib", path);
}

static struct error *note_if_old(struct wrapper *w, const char *object, bool *exists)
{
    struct stat status;
    struct build_step step;
    TRY_ALLOC(object);
    if (!(*exists = !stat(object, &status)) || !time_is_before(status.st_ctim, w->started))
        return NULL;
    TRY(start_step(w, STEP_OLD_OBJECT, object, &step));
    // A shared library from elsewhere is no part of the project.
    if (strstr(basename(object), ".so") ? path_below(w->root, step.path) != NULL
                                        : !is_of_system(step.path))
        append_build_step(&w->steps, &step);
    return NULL;
}

static struct error *note_old_objects(struct wrapper *w)
{
    const struct compiler_command *command = &w->command;
    bool exists;
    for (size_t i = 0; i < command->objects.count; i++)
        TRY(note_if_old(w, command->objects.items[i], &exists));
    for (size_t i = 0; i < command->libraries.count; i++) {
        exists = false;
        for (size_t j = 0; !exists && j < 2 * command->library_folders.count; j++)
            TRY(note_if_old(w,
                            arena_printf(&w->arena, "%s/lib%s.%s",
                                         command->library_folders.items[j / 2],
                                         command->libraries.items[i], j % 2 ? "a" : "so"),
                            &exists));
    }
    return NULL;
}

// Another compiler may link what the recipe's has compiled. It gets no flags, but its program is
// kept.
static struct error *note_link(struct wrapper *w)
{
    const struct recipe *recipe = &w->recipe;
    TRY(start_step(w, STEP_LINK, w->command.program, &w->link));
    w->program = recipe_program(recipe, w->link.key);
    bool is_bystander = w->command.sources.count && !w->command.objects.count && !w->source;
    w->link.took_recipe =
        recipe->parts && (w->program || (!recipe->programs.count && !is_bystander));
    return w->link.took_recipe || !recipe->parts ? note_old_objects(w) : NULL;
}

static struct error *in_profiles(struct wrapper *w, const char *name, const char **out)
{
    *out = NULL;
    if (name)
        TRY_ALLOC(*out = arena_printf(&w->arena, "%s/%s", w->profiles, name));
    return NULL;
}

static struct error *make_words(struct wrapper *w, bool with_recipe)
{
    const struct compiler_command *command = &w->command;
    const struct recipe_entry *entry = w->program ? w->program : w->source;
    struct flag_request request = {with_recipe ? &w->recipe : &(struct recipe){0},
                                   w->compiler,
                                   w->tool,
                                   command,
                                   w->keys.items,
                                   .links_program = w->link.took_recipe};
    TRY(in_profiles(w, entry ? entry->profile : NULL, &request.profile));
    // A link that we do not finish must strip by itself.
    bool strips_itself = command->stripping && !w->link.took_recipe;
    TRY_ALLOC(VEC_PUSH(&w->words, w->given[0]));
    for (size_t i = 0; i < command->end_of_flags; i++)
        TRY_ALLOC(VEC_PUSH(&w->words, command->words.items[i]));
    if (strips_itself && !command->crate)
        TRY_ALLOC(VEC_PUSH(&w->words, command->stripping == STRIP_ALL ? "-s" : "-Wl,-S"));
    TRY(add_recipe_flags(&request, &w->arena, &w->words));
    for (size_t i = command->end_of_flags; i < command->words.count; i++)
        TRY_ALLOC(VEC_PUSH(&w->words, command->words.items[i]));
    TRY_ALLOC(VEC_PUSH(&w->words, NULL));
    if (with_recipe && command->crate && setenv("RUSTC_BOOTSTRAP", "1", 0)) // For the -Z flags.
        return error_no_memory();
    return NULL;
}

static struct error *plan(struct wrapper *w)
{
    const struct compiler_command *command = &w->command;
    TRY(join_meeting(w));
    TRY(note_sources(w));
    if (command->program)
        TRY(note_link(w));
    bool must_link_bitcode =
        command->program && w->recipe.parts & PART_LTO && !has_fat_objects(w->compiler);
    // A precompiled header serves only sources with like flags.
    bool with_recipe = is_recipe_compiler(w) && (w->source || w->link.took_recipe ||
                                                 command->precompiles_header || must_link_bitcode);
    return with_recipe || w->link.took_recipe ? make_words(w, with_recipe) : NULL;
}

static struct error *write_log(struct wrapper *w)
{
    const char *log = arena_printf(&w->arena, "%s/" MEETING_LOG, w->meeting);
    TRY_ALLOC(log);
    if (w->link.path)
        append_build_step(&w->steps, &w->link);
    double seconds = (double)clock() / CLOCKS_PER_SEC + w->asking_seconds;
    append_build_step(&w->steps, &(struct build_step){STEP_OVERHEAD, .seconds = seconds});
    return build_log_append(log, &w->steps);
}

static struct error *link_and_finish(struct wrapper *w, int *wait_status)
{
    pid_t pid;
    signal(SIGCHLD, SIG_DFL);
    errno = posix_spawn(&pid, w->tool, NULL, NULL, (char **)w->words.items, environ);
    if (errno || waitpid(pid, wait_status, 0) < 0)
        return error_from_errno(w->tool, "run it");
    if (*wait_status || access(w->link.path, F_OK))
        return NULL;
    struct linked_program program = {w->link.path, NULL, w->command.stripping, w->meeting};
    TRY(in_profiles(w, w->program ? w->program->layout : NULL, &program.layout));
    TRY(finish_program(&program, &w->arena, &w->link.detail));
    return write_log(w);
}

static struct error *is_part_of_build(struct wrapper *w, bool *out)
{
    const char *owner;
    TRY(read_link(w, MEETING_WRAPPER, &owner));
    TRY((strstr(basename(w->tool), "rustc") ? parse_rustc_command : parse_cc_command)(
        w->given + 1, &w->arena, &w->command));
    *out = (w->command.sources.count || w->command.program) &&
           getcwd(w->folder, sizeof w->folder) &&
           !is_configure_check(&w->command, w->folder,
                               (pid_t)strtol(owner + strlen("/proc/"), NULL, 10));
    return NULL;
}

static struct error *stand_in(struct wrapper *w, const char *own_path, int *wait_status)
{
    TRY_ALLOC(w->meeting =
                  arena_string(&w->arena, own_path, (size_t)(basename(own_path) - own_path)));
    unsetenv(HOOK_VARIABLE); // What the compiler runs is its own affair.
    bool is_wanted;
    TRY(is_part_of_build(w, &is_wanted));
    if (is_wanted)
        TRY(plan(w));
    if (w->link.took_recipe)
        return link_and_finish(w, wait_status);
    if (is_wanted)
        TRY(write_log(w));
    execv(w->tool, w->words.count ? (char **)w->words.items : w->given);
    return error_from_errno(w->tool, "run it");
}

// Not so a script or ccache of that name. The compiler that it runs comes to us in its turn.
static bool is_compiler_itself(const char *file, char real[PATH_MAX])
{
    enum file_kind kind;
    return realpath(file, real) && is_named_as_compiler(real) &&
           (!file_kind_at(real, &kind) || kind == FILE_ELF);
}

struct error *wrapper_run(char **words, int *wait_status)
{
    const char *own_path = getenv(HOOK_VARIABLE);
    if (!own_path || !words[0] || !words[1])
        return error_new(ERROR_USAGE, WRAPPER_NAME " is not for use by hand; run csprof build");
    char tool[PATH_MAX];
    if (!is_compiler_itself(words[0], tool)) {
        execvp(words[0], words + 1);
        return error_from_errno(words[0], "run it");
    }
    struct wrapper w = {.tool = tool, .given = words + 1};
    struct error *error = stand_in(&w, own_path, wait_status);
    compiler_command_deinit(&w.command);
    recipe_deinit(&w.recipe);
    VEC_FREE(&w.keys);
    VEC_FREE(&w.words);
    buffer_deinit(&w.steps);
    arena_deinit(&w.arena);
    return error;
}
