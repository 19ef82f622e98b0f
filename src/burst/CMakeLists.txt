# While a burst runs, the vector registers hold the program's values (vectors.h). So this layer is
# compiled without them and without sanitizers, and is linked into one object file, in which it has
# a memcpy() and a memset() of its own.
get_directory_property(options COMPILE_OPTIONS)
list(FILTER options EXCLUDE REGEX "sanitize")
set_directory_properties(PROPERTIES COMPILE_OPTIONS "${options}")

file(GLOB sources CONFIGURE_DEPENDS *.c ${CMAKE_SYSTEM_PROCESSOR}/*.[cS])
add_library(csprof_burst OBJECT ${sources})
set_target_properties(csprof_burst PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden
                                              INTERPROCEDURAL_OPTIMIZATION_RELEASE OFF)
target_include_directories(csprof_burst PRIVATE ..)
target_compile_options(csprof_burst PRIVATE -O2 -mgeneral-regs-only -fno-strict-aliasing
                                            -U_FORTIFY_SOURCE -fno-stack-protector)
