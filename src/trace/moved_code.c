#include "trace/moved_code.h"

#include "base/numbers.h"

#include <string.h>

enum { SMALLEST_PAGE = 4096, HUGE_PAGE = 2 << 20 };

// As Linux names anonymous memory, private or shared.
static bool is_anonymous(const char *path)
{
    static const char *const prefixes[] = {"//anon",  "/anon_hugepage", "/dev/zero", "/SYSV",
                                           "/memfd:", "[anon",          "[heap]"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (!strncmp(path, prefixes[i], strlen(prefixes[i])))
            return true;
    return false;
}

bool holds_moved_code(const struct placement *original, const struct placement *later)
{
    struct binding code = original->binding;
    if (!code.wanted || later->binding.wanted || later->end <= code.code_start ||
        code.code_end <= later->start)
        return false;
    uint64_t start = MIN(original->start, code.code_start / SMALLEST_PAGE * SMALLEST_PAGE);
    uint64_t end = MAX(original->end, roundup(code.code_end, SMALLEST_PAGE));
    // A file in hugetlbfs may have any name, but no other file's code fills whole huge pages.
    if (later->start % HUGE_PAGE == 0 && later->end % HUGE_PAGE == 0 && start <= later->start &&
        later->end <= roundup(end, HUGE_PAGE))
        return true;
    if (!is_anonymous(later->file->text))
        return false;
    return code.is_program || (start <= later->start && later->end <= end &&
                               later->end - later->start > (end - start) / 2);
}
