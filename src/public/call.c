#include "public/call.h"

#include "base/parallel.h"

#include <string.h>

// The options of the first version end with this field, and every caller has at least those.
#define OLDEST_OPTIONS_SIZE (offsetof(struct csprof_options, gcov_version) + sizeof(uint32_t))

enum { KNOWN_FLAGS = 2 * CSPROF_USE_MD5 - 1, MAX_OPTIONS_SIZE = 4096 };

static const enum profile_format formats[] = {
    [CSPROF_FORMAT_EXTBINARY] = FORMAT_EXTBINARY,
    [CSPROF_FORMAT_TEXT] = FORMAT_TEXT,
    [CSPROF_FORMAT_BINARY] = FORMAT_BINARY,
    [CSPROF_FORMAT_GCC] = FORMAT_GCC,
};

static bool asks_for_more(const struct csprof_options *given)
{
    for (size_t i = sizeof *given; i < given->size; i++) {
        if (((const char *)given)[i])
            return true;
    }
    return given->flags & ~(uint32_t)KNOWN_FLAGS ||
           given->format >= sizeof formats / sizeof *formats;
}

struct error *call_start(struct call *call, const struct csprof_options *given)
{
    *call = (struct call){.warnings = WARNINGS_INIT};
    if (!given)
        return NULL;
    if (given->size < OLDEST_OPTIONS_SIZE || given->size > MAX_OPTIONS_SIZE)
        return error_new(ERROR_USAGE,
                         "the options' size is %zu; set it to sizeof(struct csprof_options)",
                         given->size);
    if (asks_for_more(given))
        return error_new(ERROR_UNSUPPORTED,
                         "the options have a field, flag or format that libcsprof " CSPROF_VERSION
                         " does not know; zero them before use, or upgrade the library");
    memcpy(&call->options, given, MIN(given->size, sizeof *given));
    call->options.threads = MIN(call->options.threads, (uint32_t)MAX_THREADS);
    call->format = formats[given->format];
    return NULL;
}

static void deliver_warnings(const struct call *call)
{
    const struct csprof_options *options = &call->options;
    for (size_t i = 0; i < call->warnings.messages.count; i++)
        options->warn(call->warnings.messages.items[i], options->warn_data);
    if (call->warnings.incomplete)
        options->warn("more warnings were left out", options->warn_data);
}

struct csprof_error *call_finish(struct call *call, struct error *error,
                                 struct csprof_profile **out)
{
    if (call->options.warn)
        deliver_warnings(call);
    warnings_deinit(&call->warnings);
    if (out && !error)
        *out = (struct csprof_profile *)call->result;
    else
        profile_destroy(call->result);
    return public_error(error);
}
