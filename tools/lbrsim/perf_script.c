// Writes the text of `perf script --show-mmap-events -F ip,brstack`, in time order. Stacks hold
// virtual addresses, as llvm-profgen expects; perf 6.1 itself prints file offsets there.
#include "lbrsim.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

static FILE *file;

// Nothing may stay buffered, or a forked child would write it again.
static void flush(void)
{
    if (fflush(file))
        fail(options.text, strerror(errno));
}

void perf_script_open(void)
{
    if (*options.text && !(file = fopen(options.text, "we")))
        fail(options.text, strerror(errno));
}

void perf_script_mapping(const struct mapping *mapping)
{
    if (!file)
        return;
    fprintf(file, "PERF_RECORD_MMAP2 %d/%d: [0x%lx(0x%lx) @ %#lx 00:00 0 0]: r-xp %s\n", PID, PID,
            mapping->start, mapping->size, mapping->file_offset, mapping->path);
    flush();
}

void perf_script_sample(const struct sample *sample)
{
    if (!file)
        return;
    if (options.stacks == STACKS_OFF) {
        fprintf(file, " %16lx", sample->frames[0]);
    } else {
        fputc('\n', file);
        for (size_t i = 0; i < sample->frame_count; i++)
            fprintf(file, "\t%16lx\n", sample->frames[i]);
    }
    for (size_t i = 0; i < options.depth; i++)
        fprintf(file, " 0x%lx/0x%lx/P/-/-/0/ ", sample->branches[i].from, sample->branches[i].to);
    fputc('\n', file);
    flush();
}
