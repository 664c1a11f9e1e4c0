# A toolchain file for the tarball, which runs wherever glibc is 2.28 or later. PIKES_PORTABLE
# names the folder that scripts/portable-toolchain.sh has prepared.

list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES PIKES_PORTABLE)
set(CMAKE_C_COMPILER ${PIKES_PORTABLE}/compiler/bin/x86_64-conda-linux-gnu-gcc)
set(CMAKE_C_FLAGS_RELWITHDEBINFO "-O2 -DNDEBUG" CACHE STRING "Without debug information")
set(CMAKE_C_STANDARD_INCLUDE_DIRECTORIES ${PIKES_PORTABLE}/libraries/include)
foreach(kind EXE SHARED MODULE)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT "-static-libgcc -Wl,--gc-sections,--enable-new-dtags")
endforeach()

set(CMAKE_FIND_ROOT_PATH ${PIKES_PORTABLE}/libraries)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(ENV{PKG_CONFIG_PATH} "")
set(ENV{PKG_CONFIG_LIBDIR} ${PIKES_PORTABLE}/libraries/lib/pkgconfig)
set(PKG_CONFIG_ARGN --static)
