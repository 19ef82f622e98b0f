#include "record/agent_file.h"

#include "base/input.h"
#include "base/map.h"
#include "base/output.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

// From agent_image.S.
extern const uint8_t csprof_agent_image[];
extern const uint64_t csprof_agent_image_size;

bool agent_file_exists(void)
{
    return csprof_agent_image_size;
}

// Others may read the folder, for a server that changes its user; only we may write it.
static struct error *make_folder(const char *path)
{
    struct stat folder;
    struct statvfs system;
    if ((mkdir(path, 0755) && errno != EEXIST) || lstat(path, &folder) || statvfs(path, &system))
        return error_prefix(error_from_errno(path, "create it"), "set TMPDIR to another folder: ");
    const char *fault = NULL;
    if (!S_ISDIR(folder.st_mode) || folder.st_uid != geteuid() || folder.st_mode & 022)
        fault = "another user can change it";
    else if (system.f_flag & ST_NOEXEC)
        fault = "its file system is mounted noexec";
    if (fault)
        return error_new(ERROR_IO,
                         "%s: cannot hold the recorder's agent, as %s; set TMPDIR to "
                         "another folder",
                         path, fault);
    chmod(path, 0755);
    return NULL;
}

static bool is_installed(const char *path)
{
    struct input file;
    error_free(input_open(&file, path));
    bool same = file.bytes.data && file.bytes.size == csprof_agent_image_size &&
                !memcmp(file.bytes.data, csprof_agent_image, file.bytes.size);
    input_close(&file);
    return same;
}

struct error *agent_file_install(char path[PATH_MAX])
{
    // LD_PRELOAD splits at spaces and colons, and expands dollars.
    const char *root = getenv("TMPDIR");
    if (!root || root[0] != '/' || strpbrk(root, " :$") || strlen(root) > PATH_MAX / 2)
        root = "/tmp";
    int length = snprintf(path, PATH_MAX, "%s/csprof-%u", root, geteuid());
    TRY(make_folder(path));
    snprintf(path + length, PATH_MAX - length, "/agent-%08x.so",
             map_hash(csprof_agent_image, csprof_agent_image_size));
    if (is_installed(path))
        return NULL;
    struct output out;
    TRY(output_open(&out, path));
    fchmod(out.fd, 0644);
    return output_close(&out, output_write(&out, csprof_agent_image, csprof_agent_image_size));
}
