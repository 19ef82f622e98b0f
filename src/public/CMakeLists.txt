# Both libraries are made of one object file: this layer, linked with what it needs of csprof_core
# and of the libraries that are linked in. It is machine code even after link-time optimization, so
# any compiler can link it, and only the public names are global, so none clashes with a program's.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(csprof_public OBJECT ${sources})
set_target_properties(csprof_public PROPERTIES POSITION_INDEPENDENT_CODE ON
                                               C_VISIBILITY_PRESET hidden)
target_include_directories(csprof_public PRIVATE .. ${PROJECT_SOURCE_DIR}/include)

set(whole_program ${CMAKE_C_COMPILE_OPTIONS_IPO} ${CMAKE_C_LINK_OPTIONS_IPO} -O2 -g -fPIC)
if(CMAKE_C_COMPILER_ID STREQUAL GNU)
  list(APPEND whole_program -flinker-output=nolto-rel)
endif()
add_custom_command(
  OUTPUT csprof.o
  COMMAND ${join_objects} "$<$<CONFIG:Release>:${whole_program}>" -o linked.o
          -Wl,-d # Gives common symbols, such as AddressSanitizer's, a place, so they can be local.
          $<TARGET_OBJECTS:csprof_public> $<TARGET_FILE:csprof_core> ${linked_in}
  COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=csprof_* linked.o csprof.o
  DEPENDS csprof_public $<TARGET_OBJECTS:csprof_public> csprof_core
  COMMAND_EXPAND_LISTS VERBATIM)
add_custom_target(csprof_object DEPENDS csprof.o)

foreach(kind SHARED STATIC)
  string(TOLOWER ${kind} name)
  add_library(csprof_${name} ${kind} ${CMAKE_CURRENT_BINARY_DIR}/csprof.o)
  add_dependencies(csprof_${name} csprof_object)
  set_target_properties(csprof_${name} PROPERTIES OUTPUT_NAME csprof EXPORT_NAME ${name}
                        LINKER_LANGUAGE C INTERPROCEDURAL_OPTIMIZATION_RELEASE OFF
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
                        ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  target_include_directories(csprof_${name} INTERFACE
                             $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(csprof_${name} PRIVATE ${system_libraries})
endforeach()

set(symbols ${CMAKE_CURRENT_SOURCE_DIR}/csprof.map)
set_target_properties(csprof_shared PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0
                                               LINK_DEPENDS ${symbols})
target_link_options(csprof_shared PRIVATE LINKER:--version-script=${symbols})
