// A compiler is caught as it starts, whoever started it and by whatever name. But by then Clang has
// spent 13 ms on loading its libraries, so the calls by which sh and make start one are caught
// first.
//
// It names no library and no version of a symbol, so that any C library can load it.
#include "hook/protocol.h"

#include <fcntl.h>
#include <linux/limits.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <unistd.h>

extern const char *gnu_get_libc_version(void) __attribute__((weak));

// NULL unless the file is to be run through the wrapper. A shell tries files that do not exist.
static const char *wrapper_for(const char *file, char *const *words, char *const *variables)
{
    if (!words || !words[0] || file[0] != '/' || !is_named_as_compiler(file))
        return NULL;
    const char *wrapper = NULL;
    for (; variables && *variables && !wrapper; variables++)
        wrapper = text_after(*variables, HOOK_VARIABLE "=");
    return wrapper && !syscall(SYS_faccessat, AT_FDCWD, file, X_OK) ? wrapper : NULL;
}

static size_t wrapped_size(char *const *words)
{
    size_t count = 0;
    while (words[count])
        count++;
    return (count + 3) * sizeof *words;
}

static char **wrap_words(const char **room, const char *file, char *const *words)
{
    room[0] = WRAPPER_NAME;
    room[1] = file;
    for (size_t i = 0; (room[i + 2] = words[i]);)
        i++;
    return (char **)room;
}

// These may run after vfork(), so they use only the stack. If the wrapper is gone, the compiler
// runs.
#define WRAPPED(file, words) wrap_words(__builtin_alloca(wrapped_size(words)), file, words)

static void exec_wrapper(const char *file, char *const *words, char *const *variables)
{
    const char *wrapper = wrapper_for(file, words, variables);
    if (wrapper)
        syscall(SYS_execve, wrapper, WRAPPED(file, words), variables);
}

int execve(const char *path, char *const *argv, char *const *envp)
{
    exec_wrapper(path, argv, envp);
    return (int)syscall(SYS_execve, path, argv, envp);
}

// For a path with a slash, posix_spawnp() is the function that this one hides.
int posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *file_actions,
                const posix_spawnattr_t *attrp, char *const *argv, char *const *envp)
{
    const char *wrapper = wrapper_for(path, argv, envp);
    if (wrapper && !posix_spawnp(pid, wrapper, file_actions, attrp, WRAPPED(path, argv), envp))
        return 0;
    char here[NAME_MAX + sizeof "./"];
    size_t length = 0;
    for (; path[length] && path[length] != '/' && length < NAME_MAX; length++)
        here[length + 2] = path[length];
    here[0] = '.', here[1] = '/', here[length + 2] = 0;
    return posix_spawnp(pid, path[length] ? path : here, file_actions, attrp, argv, envp);
}

// Only glibc gives these arguments to a constructor.
__attribute__((constructor)) static void divert_self(int count, char **words, char **variables)
{
    if (!gnu_get_libc_version || count < 1)
        return;
    char file[PATH_MAX];
    long length = syscall(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", file, sizeof file - 1);
    file[length > 0 ? length : 0] = 0;
    exec_wrapper(file, words, variables);
}
