# Links in the demangler of LLVM's libc++abi, if tools/fetch-demangler has unpacked that library or
# CSPROF_LIBCXXABI names it. llvm_demangler.c says what for.
file(GLOB unpacked ${PROJECT_SOURCE_DIR}/build/debian/demangler-*/usr/lib)
find_file(CSPROF_LIBCXXABI ${CMAKE_SYSTEM_PROCESSOR}-linux-gnu/libc++abi.a PATHS ${unpacked}
          NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH DOC "libc++abi.a of LLVM 18 or later")

# One object file is taken. It gets our allocator, and so never needs the C++ runtime that it names.
if(CSPROF_LIBCXXABI)
  add_custom_command(
    OUTPUT llvm_demangler.o
    COMMAND ${CMAKE_AR} x ${CSPROF_LIBCXXABI} cxa_demangle.cpp.o
    COMMAND ${CMAKE_OBJCOPY} --redefine-sym=__cxa_demangle=llvm_demangler_run
            --redefine-sym=malloc=llvm_demangler_malloc
            --redefine-sym=realloc=llvm_demangler_realloc --redefine-sym=free=llvm_demangler_free
            --wildcard --weaken-symbol=_Z* --weaken-symbol=__cxa_* --weaken-symbol=__gxx_*
            --weaken-symbol=_Unwind_* --weaken-symbol=*abort_message
            cxa_demangle.cpp.o llvm_demangler.o
    DEPENDS ${CSPROF_LIBCXXABI} VERBATIM)
  target_sources(csprof_core PRIVATE ${PROJECT_BINARY_DIR}/llvm_demangler.o)
  set_source_files_properties(src/format/llvm_demangler.c
                              PROPERTIES COMPILE_DEFINITIONS HAS_LLVM_DEMANGLER)
endif()
