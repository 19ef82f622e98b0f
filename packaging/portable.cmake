# The tarball's build, which packaging/make-tarball starts. The program is static, and the libraries
# need only the C library. Debian has no static Zydis, so that is compiled here.
set(CSPROF_ZYDIS_SOURCE "" CACHE PATH "Zydis's unpacked source")
set(CSPROF_OLD_GLIBC "" CACHE PATH "A root with the oldest glibc that libcsprof.so is to run on")

add_compile_definitions(ZYDIS_STATIC_BUILD ZYCORE_STATIC_BUILD)
file(GLOB zydis_sources ${CSPROF_ZYDIS_SOURCE}/src/*.c)
list(FILTER zydis_sources EXCLUDE REGEX "/Encoder[^/]*$")
add_library(zydis STATIC ${zydis_sources})
target_include_directories(zydis PRIVATE ${CSPROF_ZYDIS_SOURCE}/include ${CSPROF_ZYDIS_SOURCE}/src)
# The agent links it too, so it gets the agent's options, and none of our warnings.
set(zydis_options -O2 -mgeneral-regs-only -U_FORTIFY_SOURCE -fno-stack-protector -w)
set_target_properties(zydis PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden
                                       INTERPROCEDURAL_OPTIMIZATION_RELEASE OFF
                                       COMPILE_OPTIONS "${zydis_options}")

list(APPEND linked_in $<TARGET_FILE:zydis> -l:libmd.a -l:libz.a -l:libzstd.a)
set(system_libraries m pthread)

function(link_portably)
  add_dependencies(csprof_core zydis)
  target_link_options(csprof PRIVATE -static-pie)
  # A symbol takes its newest version in the library that it is linked against.
  target_link_options(csprof_shared PRIVATE LINKER:-z,defs LINKER:--sysroot=${CSPROF_OLD_GLIBC}
                      -L${CSPROF_OLD_GLIBC}/usr/lib/${CMAKE_SYSTEM_PROCESSOR}-linux-gnu)
endfunction()
cmake_language(DEFER CALL link_portably)
