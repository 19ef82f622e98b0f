cmake_minimum_required(VERSION 3.20)
project(csprof VERSION 0.1.0 LANGUAGES C ASM
        DESCRIPTION "Sampling profiles for Clang, GCC and rustc")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()
# Release is what `make` builds. Its layers call each other in hot loops, hence the link-time
# optimization. Checked is for the sanitizers: it keeps assertions, and is quick to compile.
set(CMAKE_C_FLAGS_RELEASE "-O3 -g -DNDEBUG")
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION_RELEASE ON)
set(CMAKE_C_FLAGS_CHECKED "-O1 -g")
set(CMAKE_C_STANDARD 17)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

set(CSPROF_SANITIZE "" CACHE STRING "The list of sanitizers to build with")
option(CSPROF_FUZZ "Build each fuzz/NAME.c as the libFuzzer target fuzz-NAME; needs Clang" OFF)
option(CSPROF_PORTABLE "Link everything in, for the tarball" OFF)
option(CSPROF_WERROR "Treat warnings as errors" OFF)

add_compile_definitions(_GNU_SOURCE CSPROF_VERSION="${PROJECT_VERSION}"
                        CSPROF_DESCRIPTION="${PROJECT_DESCRIPTION}")
add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion -Wformat=2 -Wvla
                    -Wstrict-prototypes -Wmissing-prototypes)
if(CSPROF_WERROR)
  add_compile_options(-Werror)
endif()
if(CSPROF_SANITIZE)
  string(REPLACE ";" "," sanitizers "${CSPROF_SANITIZE}")
  add_compile_options(-fsanitize=${sanitizers} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${sanitizers})
endif()
if(CSPROF_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

# The command that joins object files into one, which CMake has no kind of target for.
separate_arguments(join_objects UNIX_COMMAND "${CMAKE_SHARED_LINKER_FLAGS}")
list(FILTER join_objects INCLUDE REGEX "^-fuse-ld=")
list(PREPEND join_objects ${CMAKE_C_COMPILER} -r -nostdlib
     $<$<BOOL:${CMAKE_C_COMPILER_TARGET}>:--target=${CMAKE_C_COMPILER_TARGET}>
     $<$<BOOL:${CMAKE_SYSROOT}>:--sysroot=${CMAKE_SYSROOT}>)

set(linked_in -liberty)
set(system_libraries Zydis md z zstd m pthread)
if(CSPROF_PORTABLE)
  include(packaging/portable.cmake)
endif()

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.c)
file(GLOB_RECURSE command_sources CONFIGURE_DEPENDS src/cli/*.c)
list(FILTER library_sources EXCLUDE REGEX "/src/(cli|burst|agent|hook|public)/([^/]*/)?[^/]*$")

add_library(csprof_core STATIC ${library_sources})
target_include_directories(csprof_core PUBLIC src)
target_link_libraries(csprof_core PUBLIC ${linked_in} ${system_libraries})
set_target_properties(csprof_core PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
include(src/format/llvm_demangler.cmake)
include(src/report/embed.cmake)
embed_report_page(csprof_core)

add_subdirectory(src/burst)
add_custom_command(
  OUTPUT burst.o
  COMMAND ${join_objects} -o burst.o $<TARGET_OBJECTS:csprof_burst>
  COMMAND ${CMAKE_OBJCOPY} --localize-symbol=memcpy --localize-symbol=memset burst.o
  DEPENDS csprof_burst $<TARGET_OBJECTS:csprof_burst>
  COMMAND_EXPAND_LISTS VERBATIM)
target_sources(csprof_core PRIVATE ${PROJECT_BINARY_DIR}/burst.o)

include(CheckSymbolExists)
set(CMAKE_REQUIRED_DEFINITIONS -D_GNU_SOURCE)
check_symbol_exists(_dl_find_object dlfcn.h HAS_DL_FIND_OBJECT)
target_sources(csprof_core PRIVATE src/record/agent_image.S)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64 AND HAS_DL_FIND_OBJECT)
  add_subdirectory(src/agent)
  add_dependencies(csprof_core csprof_agent)
  set(agent ${PROJECT_BINARY_DIR}/libcsprof_agent.so)
  set_source_files_properties(src/record/agent_image.S PROPERTIES OBJECT_DEPENDS ${agent}
                              COMPILE_DEFINITIONS AGENT_FILE="${agent}")
endif()

add_subdirectory(src/hook)
add_dependencies(csprof_core csprof_hook)
set(hook ${PROJECT_BINARY_DIR}/libcsprof_hook.so)
target_sources(csprof_core PRIVATE src/wrap/hook_image.S)
set_source_files_properties(src/wrap/hook_image.S PROPERTIES OBJECT_DEPENDS ${hook}
                            COMPILE_DEFINITIONS HOOK_FILE="${hook}")

add_executable(csprof ${command_sources})
target_link_libraries(csprof PRIVATE csprof_core)

add_executable(test-base tests/base/test_base.c)
target_link_libraries(test-base PRIVATE csprof_core)
add_executable(test-jobs tests/jobs/test_jobs.c)
target_link_libraries(test-jobs PRIVATE csprof_core)
add_executable(test-timing tests/optimize/test_timing.c)
target_link_libraries(test-timing PRIVATE csprof_core)

if(CSPROF_FUZZ)
  file(GLOB fuzz_sources CONFIGURE_DEPENDS fuzz/*.c)
  foreach(source ${fuzz_sources})
    get_filename_component(name ${source} NAME_WE)
    add_executable(fuzz-${name} ${source})
    target_link_libraries(fuzz-${name} PRIVATE csprof_core)
    target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer)
  endforeach()
endif()

add_subdirectory(src/public)
add_subdirectory(packaging)
add_executable(test-library tests/library/test_library.c)
target_link_libraries(test-library PRIVATE csprof_shared pthread)

# tests/memory/failing_allocator.c says why it is linked in under the sanitizer, and else preloaded.
if("address" IN_LIST CSPROF_SANITIZE)
  add_library(failing_allocator OBJECT tests/memory/failing_allocator.c)
  target_compile_options(failing_allocator PRIVATE -DOVER_SANITIZER -fno-sanitize=all -fno-builtin)
  add_executable(failing-csprof $<TARGET_OBJECTS:csprof>)
  target_link_libraries(failing-csprof PRIVATE failing_allocator csprof_core)
  add_executable(failing-test-library $<TARGET_OBJECTS:test-library>)
  target_link_libraries(failing-test-library PRIVATE failing_allocator csprof_shared pthread)
endif()
