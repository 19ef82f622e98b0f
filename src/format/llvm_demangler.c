// Debian 12's libiberty does not know how Clang 18 and later mangle constrained template
// parameters, and gives up on names of over 1,024 bytes. LLVM's demangler reads both, but it ends
// the program if memory runs out, and a short name can make it fill all there is. So it allocates
// from a block of ours, and we jump out of it when that is used up.
#include "format/llvm_demangler.h"

#ifdef HAS_LLVM_DEMANGLER

#include "base/numbers.h"

#include <setjmp.h>

enum {
    LONGEST_MANGLED = 4096, // It recurses once for each byte, at worst.
    BLOCK_SIZE = 1 << 20,
    ALIGNMENT = 16,
};

// llvm_demangler.cmake gives these names to its __cxa_demangle() and to what that calls.
char *llvm_demangler_run(const char *mangled, char *out, size_t *size, int *status);
void *llvm_demangler_malloc(size_t size);
void *llvm_demangler_realloc(void *old, size_t size);
void llvm_demangler_free(void *old);

static _Thread_local struct {
    char *next, *end;
    jmp_buf when_full;
} block;

// Each allocation follows its size.
void *llvm_demangler_malloc(size_t size)
{
    size_t rounded = (MIN(size, BLOCK_SIZE) / ALIGNMENT + 2) * ALIGNMENT;
    if (rounded > (size_t)(block.end - block.next))
        longjmp(block.when_full, 1);
    char *start = memcpy(block.next, &size, sizeof size);
    block.next += rounded;
    return start + ALIGNMENT;
}

void *llvm_demangler_realloc(void *old, size_t size)
{
    void *new = llvm_demangler_malloc(size);
    if (!old)
        return new;
    size_t old_size;
    memcpy(&old_size, (char *)old - ALIGNMENT, sizeof old_size);
    return memcpy(new, old, MIN(size, old_size));
}

void llvm_demangler_free(void *old)
{
    (void)old;
}

static const char *run_in(char *memory, const char *mangled)
{
    block.next = memory;
    block.end = memory + BLOCK_SIZE;
    if (setjmp(block.when_full))
        return NULL;
    return llvm_demangler_run(mangled, NULL, NULL, NULL);
}

bool demangle_as_llvm(struct buffer *text, const char *mangled)
{
    if (strncmp(mangled, "_Z", 2) != 0 || strlen(mangled) > LONGEST_MANGLED)
        return false;
    char *memory = malloc(BLOCK_SIZE);
    text->failed |= !memory;
    const char *readable = memory ? run_in(memory, mangled) : NULL;
    text->count = 0;
    if (readable)
        buffer_text(text, readable);
    free(memory);
    return text->count;
}

#else

bool demangle_as_llvm(struct buffer *text, const char *mangled)
{
    (void)text;
    (void)mangled;
    return false;
}

#endif
