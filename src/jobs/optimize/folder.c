// The folder that the user commits, and the last build, which is made from it.
#include "base/names.h"
#include "jobs/optimize/job.h"
#include "jobs/optimize/page/page.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

static bool has_visible_files(DIR *folder)
{
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (entry->d_name[0] != '.')
            return true;
    return false;
}

static struct error *check_can_be_made(const char *path)
{
    char above[PATH_MAX];
    snprintf(above, sizeof above, "%s%s", path[0] == '/' ? "/" : "./", path);
    while (access(above, F_OK) && errno == ENOENT && strchr(above, '/'))
        *strrchr(above, '/') = 0;
    return access(*above ? above : "/", W_OK) ? error_from_errno(path, "make the folder") : NULL;
}

struct error *folder_check(const char *path)
{
    if (!*path || !strcmp(path, "-"))
        return error_new(ERROR_USAGE, "-o must name a folder");
    DIR *folder = opendir(path);
    if (!folder)
        return errno == ENOENT ? check_can_be_made(path)
                               : error_from_errno(path, "use it as the folder of a recipe");
    bool is_used = has_visible_files(folder);
    closedir(folder);
    if (access(path, W_OK))
        return error_from_errno(path, "write in it");
    char recipe[PATH_MAX];
    snprintf(recipe, sizeof recipe, "%s/" RECIPE_FILE, path);
    if (is_used && access(recipe, F_OK))
        return error_new(ERROR_USAGE,
                         "%s: the folder has other files, and no recipe; name a new one with -o",
                         path);
    return is_used ? recipe_check_header(recipe) : NULL;
}

static struct error *add_file_names(struct names *files, const recipe_entries *entries)
{
    for (size_t i = 0; i < entries->count; i++) {
        const char *profile = entries->items[i].profile, *layout = entries->items[i].layout;
        TRY_ALLOC((!profile || names_intern(files, profile, strlen(profile))) &&
                  (!layout || names_intern(files, layout, strlen(layout))));
    }
    return NULL;
}

static struct error *add_recipe_files(struct names *files, const struct recipe *recipe)
{
    TRY(add_file_names(files, &recipe->programs));
    return add_file_names(files, &recipe->sources);
}

// Makes the named files in `to` as they are in `from`, where they may be missing. Nothing is
// replaced until all are copied, so a full disk costs nothing.
static struct error *mirror(const struct names *files, const char *from, const char *to)
{
    char source[PATH_MAX], copy[PATH_MAX], target[PATH_MAX];
    struct error *error = folder_make(to);
    for (size_t i = 0; !error && i < files->by_id.count; i++) {
        snprintf(source, sizeof source, "%s/%s", from, files->by_id.items[i]->text);
        snprintf(copy, sizeof copy, "%s/.new-%zu", to, i);
        unlink(copy);
        error = access(source, F_OK) ? NULL : file_copy(source, copy);
    }
    for (size_t i = 0; i < files->by_id.count; i++) {
        snprintf(copy, sizeof copy, "%s/.new-%zu", to, i);
        snprintf(target, sizeof target, "%s/%s", to, files->by_id.items[i]->text);
        if (error)
            unlink(copy);
        else if (access(copy, F_OK))
            unlink(target);
        else if (rename(copy, target))
            error = error_from_errno(target, "write");
    }
    return error;
}

// Gathers the new folder in the workspace, and lists its files and those of the older one.
static struct error *stage(struct optimize_job *job, const struct trial *winner,
                           struct names *files, const char **staged)
{
    TRY(folder_make_unique(job->workspace, job->arena, staged));
    TRY(add_recipe_files(files, &winner->recipe));
    TRY(mirror(files, winner->profiles, *staged));
    const char *recipe = arena_printf(job->arena, "%s/" RECIPE_FILE, *staged);
    const char *older_recipe = arena_printf(job->arena, "%s/" RECIPE_FILE, job->options.output);
    TRY_ALLOC(recipe && older_recipe);
    TRY(recipe_write(&winner->recipe, recipe));
    TRY(write_optimize_page(job, winner, *staged));
    struct recipe older = {0};
    error_free(recipe_read(older_recipe, job->arena, &older));
    struct error *error = add_recipe_files(files, &older);
    recipe_deinit(&older);
    TRY(error);
    TRY_ALLOC(names_intern(files, OPTIMIZE_PAGE, strlen(OPTIMIZE_PAGE)) &&
              names_intern(files, RECIPE_FILE, strlen(RECIPE_FILE)));
    return NULL;
}

// Cargo notes where the profile was, and builds again if it is gone. So this build cannot be made
// from the workspace.
static struct error *build_from_folder(struct optimize_job *job, const struct trial *winner,
                                       struct trial *last)
{
    char folder[PATH_MAX];
    if (!realpath(job->options.output, folder))
        return error_from_errno(job->options.output, "find it");
    const char *profiles = arena_printf(job->arena, "%s", folder);
    TRY_ALLOC(profiles);
    TRY(trial_set_lists(last, &winner->recipe, profiles));
    struct error *error = trial_build(job, last);
    if (!error)
        error = test_once(job, last);
    return error && !job->shell.interrupted_by ? error_prefix(error, "in the last build, ") : error;
}

static struct error *install(struct optimize_job *job, const struct trial *winner,
                             struct names *files)
{
    const char *output = job->options.output, *staged, *older;
    struct trial *last = NULL;
    TRY(stage(job, winner, files, &staged));
    if (job->trials.count > 1) {
        optimize_say(job, "building for the last time: %s", winner->name);
        TRY(trial_create(job, winner->recipe.parts, &last));
        TRY(trial_clean(job, last)); // It may remove the folder.
    }
    bool existed = !access(output, F_OK);
    TRY(folder_make_unique(job->workspace, job->arena, &older));
    TRY(mirror(files, output, older));
    TRY(shell_check(&job->shell));
    struct error *error = mirror(files, staged, output);
    if (!error && last)
        error = build_from_folder(job, winner, last);
    if (error)
        error_free(mirror(files, older, output));
    if (error && !existed)
        rmdir(output);
    return error;
}

static bool has_older_recipe(struct optimize_job *job)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/" RECIPE_FILE, job->options.output);
    struct recipe older = {0};
    error_free(recipe_read(path, job->arena, &older));
    recipe_deinit(&older);
    return older.parts;
}

struct error *deliver(struct optimize_job *job, const struct trial *winner)
{
    struct optimize_result *result = job->result;
    result->had_recipe = has_older_recipe(job);
    if (result->had_recipe && !result->finalist) { // No measurement speaks against it.
        job->is_built &= job->trials.count == 1;
        return complete_tree(job);
    }
    struct names files = {0};
    struct error *error = install(job, winner, &files);
    names_deinit(&files);
    return error;
}
