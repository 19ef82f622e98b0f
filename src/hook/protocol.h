// hook/ is the library that puts csprof in front of every compiler of a build, however that is
// named. The dynamic loader runs it first in each process of the build (LD_AUDIT). If the process
// is a compiler, the hook replaces it with
//
//     csprof-compiler COMPILER'S_FILE COMPILER'S_NAME ARGUMENT...
//
// The build goes on seeing its own compiler, so no path of ours ends up in its files.
#pragma once

// The file to run in the compiler's place. Without this variable, the hook does nothing.
#define HOOK_VARIABLE "CSPROF_WRAPPER"

#define WRAPPER_NAME "csprof-compiler"
