# csprof_optimize(TARGET [COMMAND PROGRAM ARGUMENT...] [LIBRARIES TARGET...] [PROFILE FILE]
#                 [WORKING_DIRECTORY DIR] [RECORD_FLAGS FLAG...] [GEN_FLAGS FLAG...])
#
# Compiles TARGET so that it can be profiled, adds the target TARGET-train, which records COMMAND and
# writes the profile, and uses that profile whenever it exists. builds.md describes the arguments.
#
# The compiler is given a copy of the profile that has its hash in its name. So a new profile changes
# the command lines, and every generator and compiler cache sees that it has to compile again.
cmake_policy(VERSION 3.20)

# A row of csprof-recipes.cmake. Of those that `family` and `version` reach, the last one holds.
macro(_csprof_recipe of major minor probe_flags line_flags use gcov path)
  if(family STREQUAL "${of}" AND version VERSION_GREATER_EQUAL ${major}.${minor})
    set(flags "${probe_flags}")
    if(NOT flags)
      set(flags "${line_flags}")
    endif()
    set(use_flag ${use})
    set(gcov_version ${gcov})
    set(path_flag "${path}")
  endif()
endmacro()

# Sets `needs_frame_pointers`. Only recording in software finds callers without them, and the
# recorder does that unless the CPU samples branches.
function(_csprof_judge_frame_pointers record_flags)
  set(needs_frame_pointers TRUE PARENT_SCOPE)
  if(record_flags MATCHES "(^|;)--?mode[=;]([a-z]+)" AND NOT CMAKE_MATCH_2 STREQUAL "auto")
    if(CMAKE_MATCH_2 MATCHES "hardware|plain")
      return()
    endif()
  else()
    file(GLOB capabilities /sys/bus/event_source/devices/*/caps/branches)
    foreach(capability IN LISTS capabilities)
      file(STRINGS "${capability}" depth)
      if(depth GREATER 0)
        return()
      endif()
    endforeach()
  endif()
  set(needs_frame_pointers FALSE PARENT_SCOPE)
endfunction()

# Sets `compile_flags`, `use_flag`, `gen_flags` and `suffix` for the project's compilers.
function(_csprof_choose_flags record_flags)
  set(ids ${CMAKE_C_COMPILER_ID} ${CMAKE_CXX_COMPILER_ID})
  set(versions ${CMAKE_C_COMPILER_VERSION} ${CMAKE_CXX_COMPILER_VERSION})
  list(REMOVE_DUPLICATES ids)
  list(POP_BACK versions version)
  if(NOT ids MATCHES "^(Clang|GNU)$")
    message(FATAL_ERROR "csprof_optimize: C and C++ must both be compiled by Clang or both by GCC, "
                        "not by '${ids}'; set CC and CXX, and configure a new build folder")
  endif()
  string(REPLACE GNU GCC family ${ids})
  string(TOUPPER ${family} family)
  include("${CMAKE_CURRENT_FUNCTION_LIST_DIR}/csprof-recipes.cmake" NO_POLICY_SCOPE)
  separate_arguments(flags)
  foreach(root IN ITEMS "${CMAKE_SOURCE_DIR}" "${CMAKE_BINARY_DIR}")
    if(path_flag AND NOT root MATCHES "[=,>]") # Neither the flag nor CMake could quote these.
      list(APPEND flags "${path_flag}=${root}=.")
    endif()
  endforeach()
  set(gen_flags --precise)
  set(suffix prof)
  if(gcov_version)
    list(APPEND gen_flags --format=gcc --gcov-version=${gcov_version})
    set(suffix afdo)
  else() # GCC's profiles have no contexts.
    _csprof_judge_frame_pointers("${record_flags}")
    if(needs_frame_pointers)
      list(APPEND flags -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer)
    endif()
  endif()
  set(compile_flags "${flags}" PARENT_SCOPE)
  foreach(result IN ITEMS use_flag gen_flags suffix)
    set(${result} "${${result}}" PARENT_SCOPE)
  endforeach()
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

# A step after the link can be added only in the target's own folder.
function(_csprof_check_after_build binary profile folder)
  set(check "${CMAKE_COMMAND}" "-DCSPROF=$<TARGET_FILE:csprof::program>" "-DNAME=${binary}"
            "-DBINARY=$<TARGET_FILE:${binary}>" "-DPROFILE=${profile}" "-DTRAIN=${target}-train"
            -P "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/csprof-check.cmake")
  get_target_property(home ${binary} BINARY_DIR)
  if(home STREQUAL CMAKE_CURRENT_BINARY_DIR)
    add_custom_command(TARGET ${binary} POST_BUILD COMMAND ${check} VERBATIM)
  else()
    add_custom_command(OUTPUT "${folder}/checked" COMMAND ${check}
                       COMMAND "${CMAKE_COMMAND}" -E touch "${folder}/checked"
                       DEPENDS ${binary} COMMENT "Checking the profile of ${binary}" VERBATIM)
    add_custom_target(${binary}-csprof-check ALL DEPENDS "${folder}/checked")
  endif()
endfunction()

# Compiles a program or shared library, and the static libraries in it, with its profile.
function(_csprof_use_profile binary profile parts)
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${binary}.csprof")
  _csprof_copy_profile("${profile}" "${folder}/in-use")
  if(copy)
    message(STATUS "csprof: ${binary} is built with ${profile}")
    list(APPEND compile_flags "${use_flag}=${copy}")
    target_link_options(${binary} PRIVATE "${use_flag}=${copy}") # For link-time optimization.
    _csprof_check_after_build(${binary} "${profile}" "${folder}")
  else()
    message(STATUS "csprof: ${binary} has no profile yet; build the target ${target}-train")
  endif()
  foreach(compiled IN LISTS binary parts)
    target_compile_options(${compiled} PRIVATE "$<$<COMPILE_LANGUAGE:C,CXX>:${compile_flags}>")
  endforeach()
endfunction()

# Gives `target` and each shared library a profile of its own. Sets `binaries` and `profiles`.
function(_csprof_use_profiles libraries)
  set(binaries ${target})
  set(profiles "${arg_PROFILE}")
  set(static "")
  foreach(library IN LISTS libraries)
    get_target_property(type ${library} TYPE)
    if(type MATCHES "STATIC|OBJECT")
      list(APPEND static ${library})
    else()
      list(APPEND binaries ${library})
    endif()
  endforeach()
  cmake_path(GET arg_PROFILE EXTENSION LAST_ONLY extension)
  cmake_path(REMOVE_EXTENSION arg_PROFILE LAST_ONLY OUTPUT_VARIABLE stem)
  get_target_property(in_target ${target} LINK_LIBRARIES)
  foreach(library IN LISTS binaries)
    if(library STREQUAL target)
      continue()
    endif()
    get_target_property(linked ${library} LINK_LIBRARIES)
    set(parts "")
    foreach(part IN LISTS linked)
      if(part IN_LIST static AND NOT part IN_LIST in_target)
        list(APPEND parts ${part})
        list(REMOVE_ITEM static ${part})
      endif()
    endforeach()
    list(APPEND profiles "${stem}.${library}${extension}")
    _csprof_use_profile(${library} "${stem}.${library}${extension}" "${parts}")
  endforeach()
  _csprof_use_profile(${target} "${arg_PROFILE}" "${static}")
  set(binaries "${binaries}" PARENT_SCOPE)
  set(profiles "${profiles}" PARENT_SCOPE)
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
    _csprof_expect_type(${library} "STATIC|OBJECT|SHARED|MODULE"
                        "LIBRARIES takes libraries that this project compiles")
  endforeach()
  if(NOT DEFINED arg_COMMAND)
    _csprof_expect_type(${target} "EXECUTABLE" "give a COMMAND that uses it")
    set(arg_COMMAND ${target})
  endif()
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    message(WARNING "csprof_optimize: there is no build type, and a profile does nothing without "
                    "optimization; configure with -DCMAKE_BUILD_TYPE=Release")
  endif()

  _csprof_choose_flags("${arg_RECORD_FLAGS}")
  if(NOT DEFINED arg_PROFILE)
    set(arg_PROFILE "${CMAKE_CURRENT_BINARY_DIR}/${target}.${suffix}")
  endif()
  cmake_path(ABSOLUTE_PATH arg_PROFILE NORMALIZE)
  cmake_path(GET arg_PROFILE PARENT_PATH profile_folder)
  _csprof_use_profiles("${arg_LIBRARIES}")

  list(POP_FRONT arg_COMMAND program)
  if(TARGET "${program}")
    set(program "$<TARGET_FILE:${program}>")
  endif()
  list(TRANSFORM binaries REPLACE ".+" "$<TARGET_FILE:\\0>" OUTPUT_VARIABLE files)
  list(APPEND gen_flags ${arg_GEN_FLAGS})
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${target}.csprof")
  add_custom_target(
    ${target}-train
    COMMAND "${CMAKE_COMMAND}" -E make_directory "${folder}" "${profile_folder}"
    COMMAND "${CMAKE_COMMAND}" -E rm -f "${folder}/perf.data" # A run without samples writes none.
    COMMAND csprof::program record -o "${folder}/perf.data" ${arg_RECORD_FLAGS}
            -- "${program}" ${arg_COMMAND}
    COMMAND "${CMAKE_COMMAND}" "-DCSPROF=$<TARGET_FILE:csprof::program>" "-DFOLDER=${folder}"
            "-DNAMES=${binaries}" "-DBINARIES=${files}" "-DPROFILES=${profiles}"
            "-DFLAGS=${gen_flags}" -P "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/csprof-generate.cmake"
    WORKING_DIRECTORY "${arg_WORKING_DIRECTORY}"
    COMMENT "Training ${target}"
    USES_TERMINAL VERBATIM)
endfunction()
