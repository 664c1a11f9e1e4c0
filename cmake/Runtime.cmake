# libpikes: what runs inside a traced program. It needs libc and nothing else.

set(THREADS_PREFER_PTHREAD_FLAG ON)
find_package(Threads REQUIRED)

file(GLOB_RECURSE runtime_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/wire/*.c
  ${PROJECT_SOURCE_DIR}/src/unwind/*.c
  ${PROJECT_SOURCE_DIR}/src/runtime/*.c ${PROJECT_SOURCE_DIR}/src/win/provider/*.c)
file(GLOB sources_in_runtime CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/sources/*/runtime/*.c
  ${PROJECT_SOURCE_DIR}/src/sources/*/wire/*.c)
list(APPEND runtime_sources ${sources_in_runtime})
add_library(pikes_runtime OBJECT ${runtime_sources})
target_link_libraries(pikes_runtime PRIVATE pikes_sources)
# no-plt: lazy binding needs kilobytes of stack, in a program that links the static library too.
target_compile_options(pikes_runtime PRIVATE -fno-semantic-interposition -fno-plt)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  # Processors that lack prefetchw run it as a no-op.
  target_compile_options(pikes_runtime PRIVATE -mprfchw)
endif()

add_library(pikes_shared SHARED $<TARGET_OBJECTS:pikes_runtime>)
add_library(pikes_static STATIC $<TARGET_OBJECTS:pikes_runtime>)
foreach(library pikes_shared pikes_static)
  set_target_properties(${library} PROPERTIES OUTPUT_NAME pikes)
  target_include_directories(${library} INTERFACE
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
  target_link_libraries(${library} PRIVATE ${CMAKE_THREAD_LIBS_INIT})
endforeach()

set(runtime_map ${PROJECT_SOURCE_DIR}/src/runtime/libpikes.map)
set_target_properties(pikes_shared PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION 0 LINK_DEPENDS ${runtime_map})
# nodelete: its mappings and its thread outlive a plug-in that brought it in.
# now: lazy binding in a signal handler needs kilobytes of a stack that may be small.
target_link_options(pikes_shared PRIVATE "LINKER:--version-script=${runtime_map}"
  LINKER:-z,nodelete LINKER:-z,now LINKER:--as-needed LINKER:-Bsymbolic-functions)
