cmake_minimum_required(VERSION 3.20)
project(csprof VERSION 0.1.0 LANGUAGES C)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()
set(CMAKE_C_STANDARD 17)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

set(CSPROF_SANITIZE "" CACHE STRING "Sanitizers to build with, as -fsanitize= takes them")
option(CSPROF_WERROR "Treat warnings as errors" OFF)

add_compile_definitions(_GNU_SOURCE CSPROF_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion -Wformat=2 -Wvla
                    -Wstrict-prototypes -Wmissing-prototypes)
if(CSPROF_WERROR)
  add_compile_options(-Werror)
endif()
if(CSPROF_SANITIZE)
  add_compile_options(-fsanitize=${CSPROF_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${CSPROF_SANITIZE})
endif()

find_package(Threads REQUIRED)

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.c)
file(GLOB command_sources CONFIGURE_DEPENDS src/cli/*.c)
list(REMOVE_ITEM library_sources ${command_sources})

add_library(csprof_core STATIC ${library_sources})
target_include_directories(csprof_core PUBLIC src)
target_link_libraries(csprof_core PUBLIC Threads::Threads Zydis md z zstd m)

add_executable(csprof ${command_sources})
target_link_libraries(csprof PRIVATE csprof_core)
