// Makes the Nth allocation of a program fail, where N is $FAIL_ALLOCATION. At exit it says on
// stderr how many were asked for, and how many blocks were never freed.
//
// It is preloaded into the programs as they are shipped. AddressSanitizer's allocator is part of
// the program, and nothing preloaded gets before it; there this file is linked in, and the
// sanitizer finds the leaks of all but mappings.
#include <errno.h>
#include <malloc.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifdef OVER_SANITIZER
#define REAL(name) __asm__("__interceptor_" #name)
enum { BLOCK = 0 };
#else
#define REAL(name) __asm__("__libc_" #name)
enum { BLOCK = 1 };
#endif

void *real_malloc(size_t size) REAL(malloc);
void *real_calloc(size_t count, size_t size) REAL(calloc);
void *real_realloc(void *block, size_t size) REAL(realloc);
void *real_memalign(size_t alignment, size_t size) REAL(memalign);
void real_free(void *block) REAL(free);
void free_what_libc_keeps(void) __asm__("__libc_freeres");

static atomic_long asked, live;
static long failing;

__attribute__((constructor)) static void start(void)
{
    const char *number = getenv("FAIL_ALLOCATION");
    failing = number ? strtol(number, NULL, 10) : 0;
    asked = 0;
}

__attribute__((destructor)) static void finish(void)
{
    failing = 0;
    if (BLOCK)
        free_what_libc_keeps();
    char line[64];
    int length = snprintf(line, sizeof line, "allocations: %ld, leaked: %ld\n", asked, live);
    if (write(STDERR_FILENO, line, length) != length)
        abort();
}

static bool fails(void)
{
    if (++asked != failing)
        return false;
    errno = ENOMEM;
    return true;
}

static void *counted(void *block)
{
    live += block ? BLOCK : 0;
    return block;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
void *malloc(size_t size)
{
    return fails() ? NULL : counted(real_malloc(size));
}

void *calloc(size_t count, size_t size)
{
    return fails() ? NULL : counted(real_calloc(count, size));
}

void *realloc(void *block, size_t size)
{
    if (!block)
        return malloc(size);
    // If glibc 2.36's vasprintf() cannot grow a full buffer (100, 300, 700... bytes) by the final
    // NUL, it writes that past the end.
    if (size % 200 == 101)
        return real_realloc(block, size);
    return fails() ? NULL : real_realloc(block, size);
}

void *aligned_alloc(size_t alignment, size_t size)
{
    return fails() ? NULL : counted(real_memalign(alignment, size));
}

void free(void *block)
{
    live -= block ? BLOCK : 0;
    real_free(block);
}

// The C library's functions, asprintf() among them, allocate through those above. The sanitizer's
// versions of these two would not.
void *reallocarray(void *block, size_t count, size_t size)
{
    size_t total;
    return realloc(block, __builtin_mul_overflow(count, size, &total) ? (size_t)-1 : total);
}

char *strdup(const char *text)
{
    size_t size = strlen(text) + 1;
    char *copy = malloc(size);
    return copy ? memcpy(copy, text, size) : NULL;
}

void *mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
    if (fails())
        return MAP_FAILED;
    long mapping = syscall(SYS_mmap, address, size, protection, flags, fd, offset);
    live += mapping != -1;
    return (void *)mapping; // NOLINT(performance-no-int-to-ptr)
}

int munmap(void *address, size_t size)
{
    live--;
    return (int)syscall(SYS_munmap, address, size);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
