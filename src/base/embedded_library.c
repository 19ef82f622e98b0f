#include "base/embedded_library.h"

#include "base/input.h"
#include "base/map.h"
#include "base/output.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

// Others may read the folder, for a server that changes its user; only we may write it.
static struct error *make_folder(const char *path)
{
    struct stat folder;
    struct statvfs system;
    if ((mkdir(path, 0755) && errno != EEXIST) || lstat(path, &folder) || statvfs(path, &system))
        return error_from_errno(path, "create it");
    const char *fault = NULL;
    if (!S_ISDIR(folder.st_mode) || folder.st_uid != geteuid() || folder.st_mode & 022)
        fault = "another user can change it";
    else if (system.f_flag & ST_NOEXEC)
        fault = "its file system is mounted noexec";
    if (fault)
        return error_new(ERROR_IO, "%s: %s", path, fault);
    chmod(path, 0755);
    return NULL;
}

static bool is_installed(const char *path, struct bytes image)
{
    struct input file;
    error_free(input_open(&file, path));
    bool same = file.bytes.data && file.bytes.size == image.size &&
                !memcmp(file.bytes.data, image.data, file.bytes.size);
    input_close(&file);
    return same;
}

static struct error *install_in(const struct embedded_library *library, const char *root,
                                const char *folder, char path[PATH_MAX])
{
    int length = snprintf(path, PATH_MAX, "%s/%s", root, folder);
    TRY(make_folder(path));
    snprintf(path + length, PATH_MAX - length, "/%s-%08x.so", library->name,
             map_hash(library->image.data, library->image.size));
    if (is_installed(path, library->image))
        return NULL;
    struct output out;
    TRY(output_open(&out, path));
    fchmod(out.fd, 0644);
    return output_close(&out, output_write(&out, library->image.data, library->image.size));
}

// NULL unless the variable names a folder that can stand in LD_PRELOAD, which is split at spaces
// and colons, and in which dollars are expanded.
static const char *folder_from(const char *variable)
{
    const char *path = getenv(variable);
    return path && path[0] == '/' && !strpbrk(path, " :$") && strlen(path) < PATH_MAX / 2 ? path
                                                                                          : NULL;
}

static bool install_in_cache(const struct embedded_library *library, const char *cache,
                             char path[PATH_MAX])
{
    if (!cache)
        return false;
    mkdir(cache, 0700);
    struct error *error = install_in(library, cache, "csprof", path);
    error_free(error);
    return !error;
}

struct error *embedded_library_install(const struct embedded_library *library, char path[PATH_MAX])
{
    const char *home = folder_from("HOME"), *temporary = folder_from("TMPDIR");
    char name[PATH_MAX / 2 + sizeof "/.cache"];
    snprintf(name, sizeof name, "%s/.cache", home ? home : "");
    // Root's servers change their user, and could then no longer read root's home.
    if (install_in_cache(library, folder_from("XDG_CACHE_HOME"), path) ||
        install_in_cache(library, geteuid() ? NULL : "/var/cache", path) ||
        install_in_cache(library, home ? name : NULL, path))
        return NULL;
    snprintf(name, sizeof name, "csprof-%u", geteuid());
    struct error *error = install_in(library, temporary ? temporary : "/tmp", name, path);
    return error ? error_prefix(error,
                                "no folder can hold %s; set XDG_CACHE_HOME to one of your own: ",
                                library->description)
                 : NULL;
}
