#include "jobs/overwrite.h"

#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>

static bool is_regular(const char *path, struct stat *status)
{
    return path && strcmp(path, "-") != 0 && !stat(path, status) && S_ISREG(status->st_mode);
}

struct error *check_not_overwritten(const char *input, const char *output)
{
    struct stat in, out;
    if (is_regular(input, &in) && is_regular(output, &out) && in.st_dev == out.st_dev &&
        in.st_ino == out.st_ino)
        return error_new(ERROR_USAGE,
                         "%s: writing it would replace the input %s; choose another name", output,
                         input);
    return NULL;
}
