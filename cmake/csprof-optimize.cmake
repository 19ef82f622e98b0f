# csprof_optimize(TARGET [COMMAND PROGRAM ARGUMENT...] [LIBRARIES TARGET...] [PROFILE FILE]
#                 [WORKING_DIRECTORY DIR] [RECORD_FLAGS FLAG...] [GEN_FLAGS FLAG...])
#
# Compiles TARGET so that it can be profiled, adds the target TARGET-train, which records COMMAND and
# writes the profile, and uses that profile whenever it exists. builds.md describes the arguments.
#
# The compiler is given a copy of the profile that has its hash in its name. So a new profile changes
# the command lines, and every generator and compiler cache sees that it has to compile again.
cmake_policy(VERSION 3.20)

# Sets `compile_flags`, `use_flag`, `gen_flags` and `suffix` for the project's compilers.
function(_csprof_choose_flags)
  set(ids ${CMAKE_C_COMPILER_ID} ${CMAKE_CXX_COMPILER_ID})
  set(versions ${CMAKE_C_COMPILER_VERSION} ${CMAKE_CXX_COMPILER_VERSION})
  list(REMOVE_DUPLICATES ids)
  list(POP_BACK versions version)
  if(ids STREQUAL "Clang")
    set(compile_flags -g -fpseudo-probe-for-profiling -fno-omit-frame-pointer
                      -mno-omit-leaf-frame-pointer PARENT_SCOPE)
    set(use_flag -fprofile-sample-use PARENT_SCOPE)
    set(gen_flags "" PARENT_SCOPE)
    set(suffix prof PARENT_SCOPE)
  elseif(ids STREQUAL "GNU")
    set(gcov_version 2)
    if(version VERSION_GREATER_EQUAL 16)
      set(gcov_version 3)
    endif()
    set(compile_flags -g PARENT_SCOPE)
    set(use_flag -fauto-profile PARENT_SCOPE)
    set(gen_flags --format=gcc --gcov-version=${gcov_version} PARENT_SCOPE)
    set(suffix afdo PARENT_SCOPE)
  else()
    message(FATAL_ERROR "csprof_optimize: C and C++ must both be compiled by Clang or both by GCC, "
                        "not by '${ids}'; set CC and CXX, and configure a new build folder")
  endif()
endfunction()

# Sets `copy` to the current copy of `profile` in `folder`, or to nothing if there is no profile.
# CMake runs again when the profile appears, changes or goes.
function(_csprof_copy_profile profile folder)
  string(REGEX REPLACE "([[*?])" "[\\1]" pattern "${profile}")
  file(GLOB found CONFIGURE_DEPENDS "${pattern}")
  set(copy "")
  if(EXISTS "${profile}")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${profile}")
    file(SHA1 "${profile}" hash)
    set(copy "${folder}/${hash}")
    if(NOT EXISTS "${copy}")
      file(REMOVE_RECURSE "${folder}")
      configure_file("${profile}" "${copy}" COPYONLY)
    endif()
  endif()
  set(copy "${copy}" PARENT_SCOPE)
endfunction()

function(_csprof_expect_type target types remedy)
  get_target_property(type ${target} TYPE)
  if(NOT type MATCHES "${types}")
    message(FATAL_ERROR "csprof_optimize: ${target} is of type ${type}; ${remedy}")
  endif()
endfunction()

function(csprof_optimize target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "PROFILE;WORKING_DIRECTORY"
                        "COMMAND;LIBRARIES;RECORD_FLAGS;GEN_FLAGS")
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "csprof_optimize: '${arg_UNPARSED_ARGUMENTS}' follows no keyword; "
                        "write COMMAND before the program to train with")
  endif()
  _csprof_expect_type(${target} "EXECUTABLE|SHARED|MODULE"
                      "name it under LIBRARIES of the program that links it")
  foreach(library IN LISTS arg_LIBRARIES)
    _csprof_expect_type(${library} "STATIC|OBJECT" "LIBRARIES takes static and object libraries")
  endforeach()
  if(NOT DEFINED arg_COMMAND)
    _csprof_expect_type(${target} "EXECUTABLE" "give a COMMAND that uses it")
    set(arg_COMMAND ${target})
  endif()
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    message(WARNING "csprof_optimize: there is no build type, and a profile does nothing without "
                    "optimization; configure with -DCMAKE_BUILD_TYPE=Release")
  endif()

  _csprof_choose_flags()
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${target}.csprof")
  if(NOT DEFINED arg_PROFILE)
    set(arg_PROFILE "${CMAKE_CURRENT_BINARY_DIR}/${target}.${suffix}")
  endif()
  cmake_path(ABSOLUTE_PATH arg_PROFILE NORMALIZE)
  cmake_path(GET arg_PROFILE PARENT_PATH profile_folder)
  _csprof_copy_profile("${arg_PROFILE}" "${folder}/in-use")
  if(copy)
    message(STATUS "csprof: ${target} is built with ${arg_PROFILE}")
    list(APPEND compile_flags "${use_flag}=${copy}")
    target_link_options(${target} PRIVATE "${use_flag}=${copy}") # For link-time optimization.
  else()
    message(STATUS "csprof: ${target} has no profile yet; build the target ${target}-train")
  endif()
  foreach(compiled IN LISTS target arg_LIBRARIES)
    target_compile_options(${compiled} PRIVATE "$<$<COMPILE_LANGUAGE:C,CXX>:${compile_flags}>")
  endforeach()

  list(POP_FRONT arg_COMMAND program)
  if(TARGET "${program}")
    set(program "$<TARGET_FILE:${program}>")
  endif()
  add_custom_target(
    ${target}-train
    COMMAND "${CMAKE_COMMAND}" -E make_directory "${folder}" "${profile_folder}"
    COMMAND "${CMAKE_COMMAND}" -E rm -f "${folder}/perf.data" # A run without samples writes none.
    COMMAND csprof::program record -o "${folder}/perf.data" ${arg_RECORD_FLAGS}
            -- "${program}" ${arg_COMMAND}
    COMMAND csprof::program gen "--binary=$<TARGET_FILE:${target}>" "${folder}/perf.data"
            ${gen_flags} ${arg_GEN_FLAGS} -o "${arg_PROFILE}"
    WORKING_DIRECTORY "${arg_WORKING_DIRECTORY}"
    COMMENT "Training ${target}"
    USES_TERMINAL VERBATIM)
endfunction()
