#include "view/gen_listing.h"

static struct error *list_binary(const char *path, const struct binary_options *options,
                                 const struct listing_options *listing, struct output *out)
{
    struct binary *binary;
    TRY(binary_open(path, options, &binary));
    struct error *error = binary_write_listing(binary, listing, out);
    binary_warn_of_doubts(binary);
    binary_close(binary);
    return error;
}

struct error *gen_list_instructions(const struct gen_options *options,
                                    const struct listing_options *listing,
                                    struct warnings *warnings)
{
    struct binary_options binary = options->binary;
    binary.threads = options->threads;
    binary.warnings = warnings;
    struct output out;
    TRY(output_open(&out, "-"));
    struct error *error = NULL;
    for (size_t i = 0; !error && i < options->binary_count; i++)
        error = list_binary(options->binaries[i], &binary, listing, &out);
    return output_close(&out, error);
}
