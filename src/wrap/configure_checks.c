#include "wrap/configure_checks.h"

#include "base/numbers.h"
#include "base/span.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

static bool is_scratch(const char *path)
{
    static const char *const folders[] = {"/CMakeTmp",      "/CMakeScratch/", "/CompilerIdC",
                                          "/_CMakeLTOTest", "/meson-private", "/.sconf_temp"};
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        if (strstr(path, folders[i]))
            return true;
    return is_among(path, " - /dev/null /dev/stdin ") ||
           span_starts_with(span_of(basename(path)), "conftest");
}

enum { PROC_TEXT_SIZE = PATH_MAX };

// Two NULs follow what was read.
static void read_proc(pid_t pid, const char *name, char text[PROC_TEXT_SIZE])
{
    snprintf(text, PROC_TEXT_SIZE, "/proc/%d/%s", pid, name);
    int fd = open(text, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? 0 : read(fd, text, PROC_TEXT_SIZE - 2);
    memset(text + MAX(size, 0), 0, 2);
    if (fd >= 0)
        close(fd);
}

// A script is the first argument of its interpreter. Cargo's build scripts try out rustc, but what
// they give the C compiler is part of the program.
static bool is_configuring(pid_t pid, bool for_rustc)
{
    char words[PROC_TEXT_SIZE];
    read_proc(pid, "cmdline", words);
    const char *scripts = " configure Configure configure.py configure.sh config.status ";
    return is_among(basename(words), scripts) ||
           is_among(basename(words + strlen(words) + 1), scripts) ||
           (for_rustc && span_starts_with(span_of(basename(words)), "build-script-"));
}

//     1234 (name) S 1233 ...
static pid_t parent_of(pid_t pid)
{
    char status[PROC_TEXT_SIZE];
    read_proc(pid, "stat", status);
    const char *end = strrchr(status, ')');
    return end && strlen(end) > strlen(") S ") ? (pid_t)strtol(end + strlen(") S "), NULL, 10) : 0;
}

bool is_configure_check(const struct compiler_command *command, const char *folder, pid_t outermost)
{
    if (is_scratch(folder) || (command->output && is_scratch(command->output)))
        return true;
    for (size_t i = 0; i < command->sources.count; i++)
        if (is_scratch(command->sources.items[i]))
            return true;
    for (pid_t pid = getppid(); pid > 1 && pid != outermost; pid = parent_of(pid))
        if (is_configuring(pid, command->crate))
            return true;
    return false;
}
