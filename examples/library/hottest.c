// Writes the profile of a recording, and names the function with the most samples.
//
//     cc hottest.c $(pkg-config --cflags --libs csprof) -o hottest
//     ./hottest app perf.data app.prof
#include <csprof.h>

#include <inttypes.h>
#include <stdio.h>

struct hottest {
    const char *function;
    uint64_t total;
};

static void print_warning(const char *message, void *stream)
{
    fprintf(stream, "warning: %s\n", message);
}

static enum csprof_step keep_hottest(const struct csprof_context *context, void *data)
{
    struct hottest *hottest = data;
    if (context->total > hottest->total)
        *hottest = (struct hottest){context->function, context->total};
    return CSPROF_CONTINUE;
}

int main(int argc, char **argv)
{
    if (argc != 4) {
        fputs("usage: hottest BINARY RECORDING PROFILE\n", stderr);
        return 2;
    }
    struct csprof_options options = {
        .size = sizeof options, .warn = print_warning, .warn_data = stderr};
    const char *recording = argv[2];
    struct csprof_profile *profile = NULL, *by_function = NULL;
    struct hottest hottest = {"nothing", 0};

    struct csprof_error *error = csprof_generate(argv[1], &recording, 1, &options, &profile);
    if (!error)
        error = csprof_write(profile, argv[3], &options);
    if (!error)
        error = csprof_convert(profile, CSPROF_LAYOUT_FUNCTIONS, &options, &by_function);
    if (!error)
        error = csprof_walk(by_function, keep_hottest, &hottest);

    int status = error != NULL;
    if (error)
        fprintf(stderr, "error: %s\n", csprof_error_get_message(error));
    else
        printf("%s has %" PRIu64 " samples\n", hottest.function, hottest.total);
    csprof_error_destroy(error);
    csprof_profile_destroy(by_function);
    csprof_profile_destroy(profile);
    return status;
}
