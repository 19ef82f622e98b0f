# The hook is a shared library that csprof_core carries as data. It runs inside other programs, so it
# takes none of the build's sanitizers.
get_directory_property(options COMPILE_OPTIONS)
list(FILTER options EXCLUDE REGEX "sanitize")
set_directory_properties(PROPERTIES COMPILE_OPTIONS "${options}" LINK_OPTIONS "")

add_library(csprof_hook MODULE hook.c)
set_target_properties(csprof_hook PROPERTIES INTERPROCEDURAL_OPTIMIZATION_RELEASE OFF
                                             LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_include_directories(csprof_hook PRIVATE ..)
target_compile_options(csprof_hook PRIVATE -O1 -ffreestanding -fno-stack-protector)
target_link_options(csprof_hook PRIVATE -nostdlib LINKER:-z,initfirst LINKER:--strip-debug)
