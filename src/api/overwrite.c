#include "api/overwrite.h"

#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>

static bool is_regular(const char *path, struct stat *status)
{
    return strcmp(path, "-") != 0 && !stat(path, status) && S_ISREG(status->st_mode);
}

struct error *check_not_overwritten(const char *input, const char *output)
{
    struct stat in, out;
    if (is_regular(input, &in) && is_regular(output, &out) && in.st_dev == out.st_dev &&
        in.st_ino == out.st_ino)
        return error_new(ERROR_USAGE,
                         "%s: the output would replace the input %s; name another file", output,
                         input);
    return NULL;
}
