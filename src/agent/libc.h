// All that the agent takes from the program's C library. It names no library and no version, and
// the references are weak, so any loader accepts it. It then records only if glibc is new enough.
#pragma once

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/auxv.h>

// NOLINTBEGIN(bugprone-reserved-identifier)
int __register_atfork(void (*before)(void), void (*parent)(void), void (*child)(void), void *owner);
void *_dl_sym(void *handle, const char *name, void *caller); // Where dlsym() is still in libdl.
// NOLINTEND(bugprone-reserved-identifier)

#pragma weak __errno_location
#pragma weak __register_atfork
#pragma weak _dl_find_object
#pragma weak _dl_sym
#pragma weak dlsym
#pragma weak getauxval
#pragma weak getenv
#pragma weak pthread_key_create
#pragma weak pthread_setspecific
