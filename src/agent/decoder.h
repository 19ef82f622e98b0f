// The agent's private copy of the Zydis library. Through the dynamic loader, a program whose loader
// cannot find it would not start, and the program's own symbols would stand in for its and libc's.
#pragma once

#include <stdbool.h>

#ifdef ZYDIS_STATIC_BUILD
#define decoder_load(path) true // The copy is linked in.
#else
// Call it once, before any of Zydis's functions. False if the file cannot be used.
bool decoder_load(const char *path);
#endif
