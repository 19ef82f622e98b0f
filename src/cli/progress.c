#include "cli/progress.h"

#include "base/clock.h"
#include "base/numbers.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { BAR_WIDTH = 30 };

bool progress_is_possible(void)
{
    const char *terminal = getenv("TERM");
    return isatty(STDERR_FILENO) && !(terminal && !strcmp(terminal, "dumb"));
}

void progress_update(void *context, uint64_t bytes_done, uint64_t total)
{
    struct progress *progress = context;
    double now = seconds_now();
    if (progress->started == 0)
        progress->started = now;
    double elapsed = now - progress->started;
    if (elapsed < 1 || now - progress->drawn < 0.1 || !bytes_done)
        return;
    progress->drawn = now;
    progress->visible = true;
    if (!total) {
        fprintf(stderr, "\r%.0f MB read in %.0f s\033[K", (double)bytes_done / 1e6, elapsed);
        return;
    }
    double share = (double)MIN(bytes_done, total) / (double)total;
    char bar[BAR_WIDTH + 1] = {0};
    memset(bar, '#', (size_t)(share * (double)BAR_WIDTH));
    fprintf(stderr, "\r[%-*s] %3.0f%%, %.0f s left\033[K", BAR_WIDTH, bar, share * 100,
            elapsed * (1 - share) / share);
}

void progress_clear(struct progress *progress)
{
    if (progress->visible)
        fputs("\r\033[K", stderr);
    progress->visible = false;
}
