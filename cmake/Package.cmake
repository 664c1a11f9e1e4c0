# What a packaged pikes has beside its programs and libraries, and the .deb and tarball.

install(FILES ${package_sources}/pikes.bash DESTINATION share/bash-completion/completions
  RENAME pikes)
install(FILES ${package_sources}/pikes.zsh DESTINATION share/zsh/vendor-completions RENAME _pikes)
install(FILES ${package_sources}/pikes.fish DESTINATION share/fish/vendor_completions.d)
install(FILES README.md CONTRIBUTING.md DESTINATION share/doc/pikes)
install(DIRECTORY docs examples DESTINATION share/doc/pikes)
install(DIRECTORY fleet DESTINATION share/pikes PATTERN __pycache__ EXCLUDE)

if(NOT CMAKE_CROSSCOMPILING)
  set(pages ${package_files}/man1)
  add_custom_command(OUTPUT ${pages}/pikes.1 DEPENDS pikes_tool
    COMMAND ${CMAKE_COMMAND} -E rm -rf ${pages}
    COMMAND ${CMAKE_COMMAND} -E make_directory ${pages}
    COMMAND pikes_tool man-pages ${pages})
  add_custom_target(pikes_man_pages ALL DEPENDS ${pages}/pikes.1)
  install(DIRECTORY ${pages} DESTINATION share/man)
endif()

set(CPACK_GENERATOR DEB)
if(PIKES_PORTABLE)
  set(CPACK_GENERATOR TGZ)
  # Only the tool looks in that folder. Every other library is linked in.
  set_target_properties(pikes_tool PROPERTIES INSTALL_RPATH $ORIGIN/../lib/pikes)
  file(REAL_PATH ${PIKES_PORTABLE}/libraries/lib/libmicrohttpd.so.12 http_library)
  install(FILES ${http_library} DESTINATION lib/pikes RENAME libmicrohttpd.so.12)
  install(DIRECTORY ${PIKES_PORTABLE}/libraries/licenses DESTINATION share/doc/pikes)
endif()

if(CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  set(CPACK_PACKAGE_FILE_NAME pikes-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
  set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
  set(CPACK_PACKAGE_CONTACT "The pikes project")
  set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Event tracing, profiling and leak finding for C and C++")
  set(CPACK_PACKAGE_DESCRIPTION "One tool and one trace file for events, CPU samples, allocations,
reference counts and verifier findings. It also reads Windows' .etl files.")
  # The tarball has no debug information anyway, and its agents' symbols name their frames.
  if(NOT PIKES_PORTABLE)
    set(CPACK_STRIP_FILES ON)
  endif()
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  # These are loaded when they are first needed, so dpkg-shlibdeps does not see them.
  set(CPACK_DEBIAN_PACKAGE_DEPENDS libmicrohttpd12)
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libdebuginfod1, libcurl4")
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  # CPack could write this file, but would warn of each agent, since they have no sonames.
  set(needs "0 pikes (>= ${PROJECT_VERSION})\n")
  file(WRITE ${package_files}/shlibs "libpikes ${needs}libpikes-read ${needs}")
  set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${package_files}/shlibs)
  include(CPack)
endif()
