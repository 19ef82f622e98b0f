#include "trace/filter.h"

#include "base/numbers.h"

#include <stdlib.h>

enum { MAX_PID_DIGITS = 9, MAX_COMM = 15 }; // The kernel cuts a thread's name to 15 bytes.

struct error *pid_list_check(const char *list)
{
    for (const char *item = list;; item++) {
        size_t digits = strspn(item, "0123456789");
        item += digits;
        if (!digits || digits > MAX_PID_DIGITS || (*item && *item != ','))
            return error_new(ERROR_USAGE, "--pid=%s: give process ids, such as 12 or 12,34", list);
        if (!*item)
            return NULL;
    }
}

bool pid_list_has(const char *list, int32_t pid)
{
    for (char *end;; list = end + 1) {
        if (strtol(list, &end, 10) == pid)
            return true;
        if (!*end)
            return false;
    }
}

bool comm_list_has(const char *list, struct bytes comm)
{
    for (;; list++) {
        size_t length = strcspn(list, ",");
        if (length && MIN(length, MAX(comm.size, MAX_COMM)) == comm.size &&
            !memcmp(list, comm.data, comm.size))
            return true;
        list += length;
        if (!*list)
            return false;
    }
}
