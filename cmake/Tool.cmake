# The tool, and the layers that only it and libpikes-read use.

find_package(PkgConfig REQUIRED)
pkg_check_modules(XML REQUIRED IMPORTED_TARGET libxml-2.0)
pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd)
pkg_check_modules(LZ4 REQUIRED IMPORTED_TARGET liblz4)
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)
pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET zlib)
pkg_check_modules(SQLITE REQUIRED IMPORTED_TARGET sqlite3>=3.38)
pkg_check_modules(ZIP  REQUIRED IMPORTED_TARGET libzip)
pkg_check_modules(SYMBOLS REQUIRED IMPORTED_TARGET libdw libelf libdeflate liblzma libmspack)
find_library(IBERTY_LIBRARY iberty REQUIRED)

pikes_layer(base STATIC base PkgConfig::XXHASH)
pikes_layer(schema STATIC schema pikes_base PkgConfig::XML m)
pikes_layer(symbols STATIC symbols pikes_base PkgConfig::SYMBOLS PkgConfig::ZSTD ${IBERTY_LIBRARY}
  ${CMAKE_DL_LIBS} pikes_static)
pikes_layer(trace STATIC trace pikes_symbols pikes_schema PkgConfig::ZSTD PkgConfig::LZ4 PkgConfig::ZLIB
  PkgConfig::ZIP pikes_static)
pikes_layer(record STATIC record pikes_trace pikes_static)

# libmicrohttpd is loaded when a page is served, so only its header is needed here.
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(HTTP REQUIRED libmicrohttpd)
# The sources' descriptors tie these folders together, so they make one library.
file(GLOB_RECURSE tool_sources CONFIGURE_DEPENDS src/query/*.c src/output/*.c src/viewer/*.c
  src/cli/*.c src/sources/*.c)
list(FILTER tool_sources EXCLUDE REGEX "/src/cli/main\\.c$|/src/sources/[^/]+/(agent|runtime|wire)/")
add_library(pikes_commands STATIC ${tool_sources})
target_link_libraries(pikes_commands PUBLIC pikes_record PkgConfig::SQLITE PkgConfig::JANSSON
  ${CMAKE_DL_LIBS})
set_target_properties(pikes_commands PROPERTIES
  ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/layers)
target_include_directories(pikes_commands PRIVATE ${HTTP_INCLUDE_DIRS})
file(GLOB page_names RELATIVE ${PROJECT_SOURCE_DIR}/src CONFIGURE_DEPENDS src/viewer/page/*.html
  src/viewer/page/*/* src/sources/*/page/*)
list(FILTER page_names EXCLUDE REGEX "\\.d\\.ts$")
list(TRANSFORM page_names PREPEND src/ OUTPUT_VARIABLE page_files)
add_custom_command(OUTPUT page_files.c DEPENDS ${page_files} cmake/EmbedPage.cmake VERBATIM
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR}/src "-DNAMES=${page_names}"
    -DOUTPUT=page_files.c -P ${PROJECT_SOURCE_DIR}/cmake/EmbedPage.cmake)
target_sources(pikes_commands PRIVATE ${PROJECT_BINARY_DIR}/page_files.c)

add_executable(pikes_tool src/cli/main.c)
set_target_properties(pikes_tool PROPERTIES OUTPUT_NAME pikes)
target_link_libraries(pikes_tool PRIVATE pikes_commands)

# libpikes-read: the public functions, and whatever they need from the layers.
file(GLOB read_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/trace/api/*.c)
set(read_map ${PROJECT_SOURCE_DIR}/src/trace/api/libpikes-read.map)
get_target_property(trace_sources pikes_trace SOURCES)
list(REMOVE_ITEM trace_sources ${read_sources})
set_target_properties(pikes_trace PROPERTIES SOURCES "${trace_sources}")

foreach(part common compat consumer controller tdh)
  file(GLOB part_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/win/${part}/*.c)
  list(APPEND read_sources ${part_sources})
endforeach()

add_library(pikes_read SHARED ${read_sources})
target_link_libraries(pikes_read PRIVATE pikes_record ${CMAKE_DL_LIBS})
target_include_directories(pikes_read INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
set_target_properties(pikes_read PROPERTIES
  OUTPUT_NAME pikes-read VERSION ${PROJECT_VERSION} SOVERSION 0 LINK_DEPENDS ${read_map})
target_link_options(pikes_read PRIVATE "LINKER:--version-script=${read_map}"
  LINKER:--as-needed LINKER:-Bsymbolic-functions)
