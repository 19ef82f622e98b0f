// Reads a profile of any format. What was read must be showable, and writable in each format that
// can hold it, as a file that reads back.
#include "fuzz.h"
#include "view/show.h"

static char written[64];

static void remove_written(void)
{
    unlink(written);
}

static void write_and_read_back(const struct profile *profile, struct write_options options)
{
    struct warnings warnings = WARNINGS_INIT;
    struct error *refusal = profile_write(profile, written, &options, &warnings);
    warnings_deinit(&warnings);
    error_free(refusal);
    if (refusal)
        return;
    struct profile *again;
    struct error *error = profile_read(written, NULL, &again);
    // A text file with no profiles is empty, and an empty file is an error.
    if (error && !strstr(error->message, "is empty")) {
        fprintf(stderr, "%s\n", error->message);
        abort();
    }
    if (!error)
        profile_destroy(again);
    error_free(error);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!*written) {
        snprintf(written, sizeof written, "/dev/shm/csprof-fuzz-%d", getpid());
        atexit(remove_written);
    }
    struct file_facts facts = {0};
    struct read_options read = {.facts = &facts};
    struct profile *profile;
    struct error *error = profile_parse("input", (struct bytes){data, size}, &read, &profile);
    if (error) {
        error_free(error);
        return 0;
    }
    // The size picks the options, so that the fuzzer tries them all at the cost of one.
    write_and_read_back(profile, (struct write_options){.format = size % 4,
                                                        .compress = size % 64 < 4,
                                                        .use_md5 = size & 4,
                                                        .split_layout = size & 8,
                                                        .vtables = size & 16,
                                                        .gcov_version = size % 3 + 1});

    enum show_format format = size / 4 % 4;
    struct show_options options = {
        .format = format, .symbols = !format, .summary = !format, .hot_functions = !format};
    struct warnings warnings = WARNINGS_INIT;
    struct output out;
    if (output_open(&out, "/dev/null") ||
        output_close(&out, show_profile("input", profile, &facts, &options, &warnings, &out)))
        abort();
    profile_destroy(profile);
    warnings_deinit(&warnings);
    return 0;
}
