// What can be asked of the library, an error or a profile, without any work.
#include "public/call.h"

const char *csprof_version(void)
{
    return CSPROF_VERSION;
}

enum csprof_error_kind csprof_error_get_kind(const struct csprof_error *error)
{
    static const enum csprof_error_kind kinds[] = {
        [ERROR_USAGE] = CSPROF_ERROR_USAGE,
        [ERROR_BAD_DATA] = CSPROF_ERROR_BAD_DATA,
        [ERROR_UNSUPPORTED] = CSPROF_ERROR_UNSUPPORTED,
        [ERROR_IO] = CSPROF_ERROR_IO,
        [ERROR_CLOSED_PIPE] = CSPROF_ERROR_IO,
        [ERROR_NO_MEMORY] = CSPROF_ERROR_NO_MEMORY,
    };
    return kinds[((const struct error *)error)->kind];
}

const char *csprof_error_get_message(const struct csprof_error *error)
{
    return ((const struct error *)error)->message;
}

void csprof_error_destroy(struct csprof_error *error)
{
    error_free((struct error *)error);
}

uint32_t csprof_profile_get_traits(const struct csprof_profile *profile)
{
    const struct profile *inner = inner_profile(profile);
    return (inner->probe_based ? CSPROF_BY_PROBES : 0) |
           (inner->flat_contexts ? CSPROF_FLAT_CONTEXTS : 0) |
           (inner->hashed_names ? CSPROF_HASHED_NAMES : 0);
}

void csprof_profile_destroy(struct csprof_profile *profile)
{
    profile_destroy((struct profile *)profile);
}
