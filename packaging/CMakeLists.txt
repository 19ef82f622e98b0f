# What is installed, and the packages that hold it. No installed file names the prefix, so the tree
# can be moved. docs/install.md lists it.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
set(here ${CMAKE_CURRENT_BINARY_DIR})

set_target_properties(csprof PROPERTIES EXPORT_NAME program)
install(TARGETS csprof csprof_shared csprof_static EXPORT csprof-targets
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES ../include/csprof.h TYPE INCLUDE)
# CMake strips no archives, and this one's debug information would be most of a package.
install(CODE "if(CMAKE_INSTALL_DO_STRIP)
  execute_process(COMMAND \"${CMAKE_STRIP}\" --strip-debug
    \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/${CMAKE_INSTALL_LIBDIR}/libcsprof.a\"
    COMMAND_ERROR_IS_FATAL ANY)
endif()")

set(cmake_folder ${CMAKE_INSTALL_LIBDIR}/cmake/csprof)
write_basic_package_version_file(csprof-config-version.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT csprof-targets NAMESPACE csprof:: DESTINATION ${cmake_folder})
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ../src/compiler/recipes.def)
file(STRINGS ../src/compiler/recipes.def recipes REGEX "^RECIPE")
list(TRANSFORM recipes REPLACE "^RECIPE" "_csprof_recipe")
list(TRANSFORM recipes REPLACE ", " " ")
list(JOIN recipes "\n" recipes)
file(CONFIGURE OUTPUT csprof-recipes.cmake CONTENT "# Made from csprof's table of compilers.\n${recipes}\n")
install(DIRECTORY ../cmake/ DESTINATION ${cmake_folder})
install(FILES ${here}/csprof-config-version.cmake ${here}/csprof-recipes.cmake
        DESTINATION ${cmake_folder})

file(RELATIVE_PATH pkgconfig_to_prefix /${CMAKE_INSTALL_LIBDIR}/pkgconfig /)
string(REGEX REPLACE "/$" "" pkgconfig_to_prefix ${pkgconfig_to_prefix})
list(TRANSFORM system_libraries PREPEND -l OUTPUT_VARIABLE private_libraries)
list(JOIN private_libraries " " private_libraries)
configure_file(csprof.pc.in csprof.pc @ONLY)
install(FILES ${here}/csprof.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

set(drop_in_folder ${CMAKE_INSTALL_LIBEXECDIR}/csprof)
file(RELATIVE_PATH program /${drop_in_folder} /${CMAKE_INSTALL_BINDIR}/csprof)
foreach(name llvm-profgen llvm-profdata create_gcov create_llvm_prof)
  file(CREATE_LINK ${program} ${here}/${name} SYMBOLIC)
  install(FILES ${here}/${name} DESTINATION ${drop_in_folder})
endforeach()

# Installs what "csprof help ARGUMENTS..." prints.
function(install_help name destination)
  add_custom_command(OUTPUT help/${name} COMMAND csprof help ${ARGN} > help/${name} DEPENDS csprof)
  target_sources(csprof_help PRIVATE ${here}/help/${name})
  install(FILES ${here}/help/${name} DESTINATION ${destination})
endfunction()

file(MAKE_DIRECTORY ${here}/help)
add_custom_target(csprof_help ALL)
install_help(csprof ${CMAKE_INSTALL_DATADIR}/bash-completion/completions --as=bash)
install_help(_csprof ${CMAKE_INSTALL_DATADIR}/zsh/site-functions --as=zsh)
install_help(csprof.1 ${CMAKE_INSTALL_MANDIR}/man1 --as=man)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ../src/cli/commands.def)
file(STRINGS ../src/cli/commands.def commands REGEX "^COMMAND")
list(TRANSFORM commands REPLACE "COMMAND\\((.*)\\)" "\\1")
foreach(command ${commands})
  install_help(csprof-${command}.1 ${CMAKE_INSTALL_MANDIR}/man1 --as=man ${command})
endforeach()

include(notices.cmake)
install(FILES ${here}/copyright TYPE DOC)
install(DIRECTORY ../docs/ TYPE DOC)
install(FILES ../spark/csprof_job.py ../spark/csprof_tasks.py
        DESTINATION ${CMAKE_INSTALL_DATADIR}/csprof/spark)

set(CPACK_GENERATOR DEB) # The tarball has a build of its own: see make-tarball.
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_FILE_NAME csprof-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "csprof developers" CACHE STRING "The maintainer that the .deb names")
set(CPACK_PACKAGE_DESCRIPTION "Records a running program and makes the profile that guides its next
build. Holds the csprof program, libcsprof and a CMake module.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY >=)
# perf is for the hardware and plain modes of recording, and the rest for the static library.
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "linux-perf, libzydis-dev, libmd-dev, zlib1g-dev, libzstd-dev")
include(CPack)
