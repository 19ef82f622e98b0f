#pragma once

unsigned count_words(const char *text, int size);
unsigned longest_run(const char *text, int size);
unsigned hash_text(const char *text, int size);

__attribute__((noinline, unused)) static int is_space(char c)
{
    return c == ' ';
}
