# Writes the file `copyright`: what this build contains of other projects, and their notices.
set(contained "")
set(notices "")

# The notice is that of a Debian package, unless CSPROF_<SETTING>_LICENCE names another file.
function(add_notice project use setting package)
  find_file(CSPROF_${setting}_LICENCE copyright REQUIRED NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH
            PATHS ${ARGN} /usr/share/doc/${package} DOC "The licence of ${project}")
  file(READ ${CSPROF_${setting}_LICENCE} notice)
  set(contained "${contained}  ${project}: ${use}.\n" PARENT_SCOPE)
  set(notices "${notices}\n==== ${project} ====\n\n${notice}" PARENT_SCOPE)
endfunction()

add_notice(libiberty "its demanglers for C++ and Rust names are linked in" LIBIBERTY libiberty-dev)
if(CSPROF_LIBCXXABI)
  cmake_path(GET CSPROF_LIBCXXABI PARENT_PATH folder)
  add_notice(LLVM "the demangler of its libc++abi is linked into the program" LIBCXXABI
             libc++abi-22-dev ${folder}/../../share/doc/libc++abi-22-dev)
  if(CSPROF_PORTABLE) # That notice only refers to Debian's copy.
    file(READ /usr/share/common-licenses/Apache-2.0 apache)
    string(APPEND notices "\n==== The Apache License ====\n\n${apache}")
  endif()
endif()
add_notice(xxHash "its header is compiled in" XXHASH libxxhash-dev)
add_notice(d3-hierarchy "embedded, and copied into each HTML report" D3_HIERARCHY node-d3-hierarchy)
if(CSPROF_PORTABLE)
  add_notice(Zydis "linked in" ZYDIS libzydis-dev)
  add_notice(Zycore "its headers are compiled in" ZYCORE libzycore-dev)
  add_notice(libmd "its MD5 is linked in" LIBMD libmd-dev)
  add_notice(zlib "linked in" ZLIB zlib1g-dev)
  add_notice(Zstandard "linked in, under its BSD licence" ZSTD libzstd-dev)
  add_notice(glibc "linked into bin/csprof, and not into the libraries" GLIBC libc6)
  file(READ /usr/share/common-licenses/LGPL-2.1 lesser_gpl)
  string(APPEND notices "\n==== The GNU Lesser General Public License ====\n\n${lesser_gpl}")
  set(remark "\
glibc is under the GNU Lesser General Public License, which ends this file. It is Debian 12's, and
unchanged: `apt-get source glibc` fetches its source. To link the program with another glibc,
install that one and run `make tarball` in csprof's source.")
else()
  set(remark "\
Zydis, libmd, zlib, Zstandard and the C library are not part of csprof: it loads the system's.")
endif()
configure_file(notices.txt.in copyright @ONLY)
