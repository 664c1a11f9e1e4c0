# The libraries that the tool preloads. Each has the interposer, some agents and a hidden copy of the
# runtime, and needs only libc. They are never sanitized, because they go into programs that are not.

function(pikes_unsanitized target)
  if(PIKES_SANITIZE)
    target_compile_options(${target} PRIVATE -fno-sanitize=all -O2)
    target_link_options(${target} PRIVATE -fno-sanitize=all)
  endif()
  target_compile_options(${target} PRIVATE -fno-semantic-interposition -ftls-model=initial-exec)
endfunction()

if(PIKES_SANITIZE)
  add_library(pikes_agent_runtime STATIC ${runtime_sources})
else()
  add_library(pikes_agent_runtime STATIC $<TARGET_OBJECTS:pikes_runtime>)
endif()
target_link_libraries(pikes_agent_runtime PUBLIC pikes_sources ${CMAKE_THREAD_LIBS_INIT}
  ${CMAKE_DL_LIBS})
set_target_properties(pikes_agent_runtime PROPERTIES
  ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/layers)
pikes_unsanitized(pikes_agent_runtime)

# The interposer and each source's agent/ go into the basic library, but for a folder that names
# another in a file library.txt.
file(GLOB agent_folders CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/sources/*/agent)
list(PREPEND agent_folders ${PROJECT_SOURCE_DIR}/src/agent)
list(TRANSFORM agent_folders APPEND /*.c OUTPUT_VARIABLE patterns)
file(GLOB_RECURSE basic_sources CONFIGURE_DEPENDS ${patterns})
# What is taken from the runtime's archive is hidden, and these must take the place of libc's.
list(APPEND basic_sources src/runtime/sandbox/mlockall.c src/runtime/sandbox/prctl.c)
list(TRANSFORM agent_folders APPEND /library.txt OUTPUT_VARIABLE patterns)
file(GLOB_RECURSE choices CONFIGURE_DEPENDS ${patterns})
foreach(choice ${choices})
  file(STRINGS ${choice} library)
  if(NOT library MATCHES "^(heap|verifier|join)$")
    message(FATAL_ERROR "${choice} must say heap, verifier or join, not \"${library}\"")
  endif()
  cmake_path(GET choice PARENT_PATH folder)
  file(GLOB_RECURSE sources ${folder}/*.c)
  list(REMOVE_ITEM basic_sources ${sources})
  list(APPEND ${library}_sources ${sources})
endforeach()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${choices})

# pikes_preloaded(NAME) makes libpikes-NAME.so from its own files and all of the library before it.
# A program gets the first that has its agents, and so pays for no other hooks. It exports what
# those files mark as visible.
function(pikes_preloaded name)
  add_library(pikes_objects_${name} OBJECT ${${name}_sources})
  target_link_libraries(pikes_objects_${name} PRIVATE pikes_sources)
  # no-builtin: these lead to the hooks, which read variables that a compiler thinks they cannot.
  target_compile_options(pikes_objects_${name} PRIVATE -fno-plt -fno-builtin-malloc
    -fno-builtin-calloc -fno-builtin-realloc -fno-builtin-free)
  pikes_unsanitized(pikes_objects_${name})
  list(APPEND preloaded_objects $<TARGET_OBJECTS:pikes_objects_${name}>)
  set(preloaded_objects ${preloaded_objects} PARENT_SCOPE)

  add_library(pikes_agent_${name} MODULE ${preloaded_objects})
  target_link_libraries(pikes_agent_${name} PRIVATE pikes_agent_runtime)
  set_target_properties(pikes_agent_${name} PROPERTIES
    OUTPUT_NAME pikes-${name} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/agents)
  target_link_options(pikes_agent_${name} PRIVATE LINKER:--exclude-libs,ALL LINKER:-z,now
    LINKER:-z,nodelete LINKER:--as-needed
    "LINKER:--version-script=${PROJECT_SOURCE_DIR}/src/agent/agent.map")
  pikes_unsanitized(pikes_agent_${name})
  add_dependencies(pikes_tool pikes_agent_${name})
  install(TARGETS pikes_agent_${name} LIBRARY DESTINATION lib/pikes)
endfunction()

pikes_preloaded(basic)
pikes_preloaded(heap)
# A sanitizer follows frame pointers from its malloc, through the hooks, to the program.
target_compile_options(pikes_objects_heap PRIVATE -fno-omit-frame-pointer)
# The library for running processes has all of the heap's, and none of the verifier's. It
# takes its thread-local storage from a small reserve, so it also leaves out the agents of refs.
set(heap_objects ${preloaded_objects})
list(TRANSFORM preloaded_objects REPLACE ".+" "$<FILTER:\\0,EXCLUDE,/sources/refs/>")
pikes_preloaded(join)
target_link_options(pikes_agent_join PRIVATE LINKER:--wrap=secure_getenv)
set(preloaded_objects ${heap_objects})
pikes_preloaded(verifier)
# Before glibc 2.34 the aio functions are there. Its hooks must find them for a plug-in too.
target_link_libraries(pikes_agent_verifier PRIVATE -Wl,--push-state,--no-as-needed rt
  -Wl,--pop-state)
# Each malloc and free passes through six of these files.
if(CMAKE_C_COMPILER_ID STREQUAL "GNU")
  file(GLOB pool_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/sources/verifier/agent/pool/*.c)
  set_source_files_properties(${pool_sources} PROPERTIES COMPILE_OPTIONS -flto)
  target_link_options(pikes_agent_verifier PRIVATE -flto -flto-partition=one)
endif()
