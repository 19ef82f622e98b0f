#include "base/warnings.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

// Takes `message`. Past the limit, the one that sorts last goes, whichever came first.
static void insert_sorted(struct warnings *warnings, char *message)
{
    size_t at = 0;
    size_t count = warnings->messages.count;
    while (at < count && strcmp(warnings->messages.items[at], message) < 0)
        at++;
    bool repeated = at < count && !strcmp(warnings->messages.items[at], message);
    if (repeated || !VEC_PUSH(&warnings->messages, message)) {
        warnings->incomplete |= !repeated;
        free(message);
        return;
    }
    char **items = warnings->messages.items;
    memmove(items + at + 1, items + at, (count - at) * sizeof *items);
    items[at] = message;
    if (warnings->messages.count > MAX_WARNINGS) {
        free(items[--warnings->messages.count]);
        warnings->incomplete = true;
    }
}

void warnings_add(struct warnings *warnings, const char *format, ...)
{
    char *message;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&message, format, arguments);
    va_end(arguments);

    pthread_mutex_lock(&warnings->lock);
    if (length < 0)
        warnings->incomplete = true;
    else
        insert_sorted(warnings, message);
    pthread_mutex_unlock(&warnings->lock);
}

void warnings_deinit(struct warnings *warnings)
{
    for (size_t i = 0; i < warnings->messages.count; i++)
        free(warnings->messages.items[i]);
    VEC_FREE(&warnings->messages);
    pthread_mutex_destroy(&warnings->lock);
}
