// Reads a counts file or an unsymbolized profile. What was read must be writable as a counts file
// that reads back.
#include "base/input.h"
#include "counts/counts_file.h"
#include "counts/unsymbolized.h"
#include "fuzz.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

static void write_and_read_back(struct counts *counts, const struct counts_origin *origin,
                                struct account account)
{
    char path[64];
    snprintf(path, sizeof path, "/dev/shm/csprof-fuzz-%d", getpid());
    struct input file;
    struct counts again = {0};
    struct counts_origin origin_again;
    if (counts_write(path, origin, &account, counts) || input_open(&file, path) ||
        counts_read(path, file.bytes, &origin_again, &account, &again) ||
        again.entries.count != counts->entries.count)
        abort();
    counts_deinit(&again);
    input_close(&file);
    unlink(path);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct counts counts = {0};
    struct counts_origin origin = {.by_probes = memmem(data, size, "[0x", 3)};
    struct account account = {0};
    struct error *error;
    uint8_t *copy = malloc(size + 1);
    uint64_t checksum;
    if (size >= COUNTS_MAGIC_SIZE + sizeof checksum && !memcmp(data, COUNTS_MAGIC, 4)) {
        // With the right checksum, so that the fuzzer gets past it.
        memcpy(copy, data, size);
        checksum = XXH3_64bits(data, size - sizeof checksum);
        memcpy(copy + size - sizeof checksum, &checksum, sizeof checksum);
        error = counts_read("input", (struct bytes){copy, size}, &origin, &account, &counts);
    } else {
        error = unsymbolized_read(fuzz_file(data, size), 0x1000, origin.by_probes, &counts);
    }
    if (!error)
        write_and_read_back(&counts, &origin, account);
    error_free(error);
    counts_deinit(&counts);
    free(copy);
    return 0;
}
