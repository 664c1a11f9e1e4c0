# What other projects use: the pikes:: targets, and an installed tree that works wherever it is moved.

include(CMakePackageConfigHelpers)
set(package_sources ${CMAKE_CURRENT_LIST_DIR}/package)
set(package_files ${PROJECT_BINARY_DIR}/package)
include(${package_sources}/PikesAddManifest.cmake)

# pikes_publish(TARGET NAME): the same pikes::NAME after find_package and after add_subdirectory.
function(pikes_publish target name)
  get_target_property(type ${target} TYPE)
  if(type STREQUAL "EXECUTABLE")
    add_executable(pikes::${name} ALIAS ${target})
  else()
    add_library(pikes::${name} ALIAS ${target})
  endif()
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
  install(TARGETS ${target} EXPORT pikes-targets
    RUNTIME DESTINATION bin LIBRARY DESTINATION lib ARCHIVE DESTINATION lib)
endfunction()

# pikes_pkg_config(NAME DESCRIPTION LIBRARIES [COMPILER FLAGS])
function(pikes_pkg_config name description libraries)
  list(JOIN ARGN " " flags)
  configure_file(${package_sources}/pikes.pc.in ${package_files}/${name}.pc @ONLY)
  install(FILES ${package_files}/${name}.pc DESTINATION lib/pkgconfig)
endfunction()

pikes_publish(pikes_shared pikes)
pikes_publish(pikes_static static)
pikes_pkg_config(pikes "Write trace events" -lpikes)

add_library(pikes_etw INTERFACE)
target_include_directories(pikes_etw INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include/pikes/win> $<INSTALL_INTERFACE:include/pikes/win>)
target_link_libraries(pikes_etw INTERFACE pikes_shared)
include(${CMAKE_CURRENT_LIST_DIR}/StdWrappers.cmake)
set(etw_libraries -lpikes)

if(TARGET pikes_tool)
  pikes_publish(pikes_tool tool)
endif()
if(TARGET pikes_read)
  pikes_publish(pikes_read read)
  pikes_pkg_config(pikes-read "Read trace files" -lpikes-read)
  target_link_libraries(pikes_etw INTERFACE pikes_read)
  set(etw_libraries "-lpikes-read -lpikes")
endif()

pikes_publish(pikes_etw etw)
pikes_pkg_config(pikes-etw "The Windows event tracing headers and functions" "${etw_libraries}"
  "-I\${includedir}/pikes/win")

install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/pikes DESTINATION include)
install(EXPORT pikes-targets NAMESPACE pikes:: DESTINATION lib/cmake/pikes)
# No release breaks a program written for an earlier one.
write_basic_package_version_file(${package_files}/pikes-config-version.cmake
  COMPATIBILITY AnyNewerVersion)
install(FILES ${package_sources}/pikes-config.cmake ${package_sources}/PikesAddManifest.cmake
  ${package_files}/pikes-config-version.cmake DESTINATION lib/cmake/pikes)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION share/doc/pikes)
