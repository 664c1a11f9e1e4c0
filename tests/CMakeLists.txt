# tests/LAYER/test_NAME.c is a cmocka program and tests/LAYER/test_NAME.py a pytest file.
# Each becomes the test LAYER.NAME, with .py added for the latter.

pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
# Debian's pytest belongs to Debian's Python, whatever else is first on PATH.
find_program(PIKES_PYTHON python3 HINTS /usr/bin REQUIRED)

get_target_property(layers pikes_tool LINK_LIBRARIES)
file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC .)
target_compile_definitions(test_support PUBLIC TESTS_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(test_support PUBLIC pikes_record PkgConfig::CMOCKA)

file(GLOB tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */test_*.c */test_*.py)
foreach(file ${tests})
  string(REPLACE "/test_" "." name ${file})
  if(file MATCHES "\\.c$")
    string(REGEX REPLACE "\\.c$" "" name ${name})
    add_executable(${name} ${file})
    target_link_libraries(${name} PRIVATE test_support)
    # That one is built for ThreadSanitizer too, where the rest of the tool would only add time.
    if(NOT name STREQUAL "record.buffers")
      target_link_libraries(${name} PRIVATE ${layers})
    endif()
    add_test(NAME ${name} COMMAND ${name})
  else()
    add_test(NAME ${name} COMMAND ${PIKES_PYTHON} -B -m pytest -q -rs -p no:cacheprovider
      ${CMAKE_CURRENT_SOURCE_DIR}/${file})
    set_tests_properties(${name} PROPERTIES
      ENVIRONMENT "PIKES_BUILD=${PROJECT_BINARY_DIR}"
      SKIP_REGULAR_EXPRESSION "\n[0-9]+ skipped in ")
  endif()
  set_tests_properties(${name} PROPERTIES TIMEOUT 1200)
endforeach()

# The longest tests start first, so that no processor is idle at the end.
set_tests_properties(viewer.browser.py trace.each_fault.py record.scribbling.py record.cpu.py
  schema.header_round_trip.py win.generated.py trace.etl_damage.py PROPERTIES COST 100)

# Relocating the sanitizers' tables would take a quarter of each short run of the tool.
if(PIKES_SANITIZE)
  target_link_options(pikes_tool PRIVATE -no-pie)
endif()

add_executable(name_addresses symbols/name_addresses.c)
target_link_libraries(name_addresses PRIVATE pikes_symbols)

add_executable(write_trace programs/write_trace.c)
target_link_libraries(write_trace PRIVATE ${layers})

add_executable(each_fault programs/each_fault.c $<TARGET_OBJECTS:pikes_tool>)
target_link_libraries(each_fault PRIVATE ${layers})
target_link_options(each_fault PRIVATE LINKER:--wrap=main,--wrap=newlocale)
# Its malloc must end in a tail call, or the sanitizer takes the loader's blocks for leaks.
target_compile_options(each_fault PRIVATE -O2)

# The tool with one more source: the folder sources/ticks, and one more line in the list.
set(source_list ${PROJECT_SOURCE_DIR}/src/sources/list.c)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source_list})
file(READ ${source_list} list_text)
string(REPLACE "EACH(heap)" "EACH(ticks) EACH(heap)" list_text "${list_text}")
file(CONFIGURE OUTPUT list_with_ticks.c CONTENT "@list_text@" @ONLY)
file(GLOB ticks_sources CONFIGURE_DEPENDS sources/ticks/*.c)
add_executable(pikes_with_ticks ${ticks_sources} ${CMAKE_CURRENT_BINARY_DIR}/list_with_ticks.c
  $<TARGET_OBJECTS:pikes_tool>)
target_link_libraries(pikes_with_ticks PRIVATE ${layers})
# Beside the tool, it finds the agents.
set_target_properties(pikes_with_ticks PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# tests/fuzz/fuzz_NAME.c is a libFuzzer target. Without libFuzzer, a seeded driver runs it.
add_library(fuzz_support STATIC fuzz/target.c)
target_link_libraries(fuzz_support PUBLIC test_support ${layers})
file(GLOB fuzzers CONFIGURE_DEPENDS fuzz/fuzz_*.c)
foreach(file ${fuzzers})
  get_filename_component(name ${file} NAME_WE)
  add_executable(${name} ${file})
  target_link_libraries(${name} PRIVATE fuzz_support)
  if(PIKES_SANITIZE MATCHES "fuzzer")
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  else()
    target_sources(${name} PRIVATE fuzz/driver.c)
  endif()
endforeach()
