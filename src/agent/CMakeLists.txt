# The agent is a shared library that csprof_core carries as data. It runs inside other programs, so
# it takes none of the build's sanitizers, and it leaves the vector registers to them (burst/vectors.h).
get_directory_property(options COMPILE_OPTIONS)
list(FILTER options EXCLUDE REGEX "sanitize")
set_directory_properties(PROPERTIES COMPILE_OPTIONS "${options}" LINK_OPTIONS "")

file(GLOB sources CONFIGURE_DEPENDS *.c *.S ../cfi/*.c ../elf/headers.c)
list(FILTER sources EXCLUDE REGEX "cfi/index.c$")
if(CSPROF_PORTABLE)
  list(FILTER sources EXCLUDE REGEX "/decoder.c$")
  link_libraries(zydis)
endif()
add_library(csprof_agent MODULE ${sources} $<TARGET_OBJECTS:csprof_burst>)
set_target_properties(csprof_agent PROPERTIES C_VISIBILITY_PRESET hidden
                                              INTERPROCEDURAL_OPTIMIZATION_RELEASE OFF
                                              LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_include_directories(csprof_agent PRIVATE ..)
target_compile_options(csprof_agent PRIVATE -O2 -mgeneral-regs-only -fno-strict-aliasing
                                            -U_FORTIFY_SOURCE -fno-stack-protector -fno-builtin-bcmp)
set_source_files_properties(strings.c PROPERTIES COMPILE_OPTIONS -fno-builtin)
# It needs no library (libc.h, decoder.h). Lazy binding is not safe in a signal handler.
target_link_options(csprof_agent PRIVATE -nostdlib LINKER:-z,now LINKER:-z,defs LINKER:--strip-debug)
