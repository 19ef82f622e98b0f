// The agent's own string functions. The program's may be a sanitizer's, which would take a burst's
// accesses for races of the program. The burst brings memcpy() and memset().
#include <stddef.h>
#include <stdint.h>
#include <string.h>

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved.

size_t strlen(const char *text)
{
    size_t length = 0;
    while (text[length])
        length++;
    return length;
}

void *(memchr)(const void *bytes, int byte, size_t size)
{
    for (const uint8_t *at = bytes; size--; at++)
        if (*at == (uint8_t)byte)
            return (void *)at;
    return NULL;
}

int memcmp(const void *left, const void *right, size_t size)
{
    for (const uint8_t *a = left, *b = right; size--; a++, b++)
        if (*a != *b)
            return *a - *b;
    return 0;
}

int strncmp(const char *a, const char *b, size_t size)
{
    for (; size-- && (*a || *b); a++, b++)
        if (*a != *b)
            return (uint8_t)*a - (uint8_t)*b;
    return 0;
}

int strcmp(const char *a, const char *b)
{
    return strncmp(a, b, SIZE_MAX);
}

char *(strchr)(const char *text, int letter)
{
    return memchr(text, letter, strlen(text) + 1);
}

size_t strcspn(const char *text, const char *stops)
{
    size_t length = 0;
    while (!strchr(stops, text[length]))
        length++;
    return length;
}

char *(strstr)(const char *text, const char *part)
{
    for (size_t length = strlen(part); strncmp(text, part, length) != 0; text++)
        if (!*text)
            return NULL;
    return (char *)text;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
