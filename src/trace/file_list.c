#include "trace/file_list.h"

#include "base/numbers.h"

#include <ctype.h>
#include <inttypes.h>

enum { MOST_SAMPLED = 60, MOST_UNSAMPLED = 8 };

void append_recorded_name(struct buffer *text, const char *name)
{
    for (; *name; name++)
        buffer_append(text, iscntrl((uint8_t)*name) ? "?" : name, 1);
}

void list_mapped_files(struct buffer *text, uint64_t samples, const struct mapped_file *files,
                       size_t count)
{
    size_t sampled = 0;
    while (sampled < count && files[sampled].samples)
        sampled++;
    if (sampled)
        buffer_printf(text, "\nThe %" PRIu64 " samples fell in:", samples);
    for (size_t i = 0; i < MIN(sampled, MOST_SAMPLED); i++) {
        buffer_printf(text, "\n%12" PRIu64 "  ", files[i].samples);
        append_recorded_name(text, files[i].path);
    }
    if (sampled > MOST_SAMPLED)
        buffer_printf(text, "\nand %zu more files, which `csprof inspect --json` lists",
                      sampled - MOST_SAMPLED);
    // A whole system maps hundreds of files, which would bury the rest.
    for (size_t i = sampled; i < count && count - sampled <= MOST_UNSAMPLED; i++) {
        buffer_text(text, i == sampled ? "\nMapped, but without samples: " : ", ");
        append_recorded_name(text, files[i].path);
    }
}
