// It uses no library, since it runs before any is loaded.
#include "hook/protocol.h"

#include <fcntl.h>
#include <linux/limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/syscall.h>

static long system_call(long number, long a, long b, long c, long d)
{
#ifdef __x86_64__
    register long fourth __asm__("r10") = d;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(fourth)
                     : "rcx", "r11", "memory");
    return number;
#else
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b,
                     x2 __asm__("x2") = c, x3 __asm__("x3") = d;
    __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3) : "memory");
    return x0;
#endif
}

// What follows `start` in `text`; NULL if it starts otherwise.
static const char *after(const char *text, const char *start)
{
    for (; *start; start++, text++)
        if (*text != *start)
            return NULL;
    return text;
}

static bool is_version_or_empty(const char *text)
{
    while (*text == '-' || *text == '.' || (*text >= '0' && *text <= '9'))
        text++;
    return !*text;
}

// As in /usr/bin/x86_64-linux-gnu-g++-12.
static bool is_compiler(const char *path)
{
    static const char names[][8] = {"cc", "c++", "gcc", "g++", "clang", "clang++", "rustc"};
    for (; *path; path++) {
        for (size_t i = 0; (*path == '/' || *path == '-') && i < sizeof names / sizeof *names;
             i++) {
            const char *rest = after(path + 1, names[i]);
            if (rest && is_version_or_empty(rest))
                return true;
        }
    }
    return false;
}

// glibc gives these arguments to every constructor. If the wrapper is gone, the compiler runs.
__attribute__((constructor)) static void divert_compiler(int count, char **words, char **variables)
{
    const char *wrapper = NULL;
    for (char **variable = variables; *variable && !wrapper; variable++)
        wrapper = after(*variable, HOOK_VARIABLE "=");
    if (!wrapper)
        return;
    char file[PATH_MAX];
    long length =
        system_call(SYS_readlinkat, AT_FDCWD, (long)"/proc/self/exe", (long)file, sizeof file - 1);
    file[length > 0 ? length : 0] = 0;
    if (!is_compiler(file))
        return;
    const char **command = __builtin_alloca(((size_t)count + 3) * sizeof *command);
    command[0] = WRAPPER_NAME;
    command[1] = file;
    for (int i = 0; i <= count; i++)
        command[i + 2] = words[i];
    system_call(SYS_execve, (long)wrapper, (long)command, (long)variables, 0);
}

// The loader complains of an auditing library without this.
unsigned la_version(unsigned version);
unsigned la_version(unsigned version)
{
    return version;
}
