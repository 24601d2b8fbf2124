# The scenarios are run by pytest, which also runs the programs that are built here.
add_library(textbook MODULE ../bench/textbook.c)
target_link_libraries(textbook PRIVATE Threads::Threads)

add_library(oracle MODULE ../bench/oracle.c $<FILTER:$<TARGET_OBJECTS:agent>,EXCLUDE,probes/table>)
target_link_libraries(oracle PRIVATE shared)
target_link_options(oracle PRIVATE LINKER:-z,nodelete ${COUNT_OWN_HEAP})
add_dependencies(oracle agent)

# Built only so that the compiler and the linter see it; its own script builds it for use.
add_library(minimal MODULE ../examples/minimal/profiler.c)
target_compile_options(minimal PRIVATE -Wno-missing-prototypes)

add_library(guest MODULE programs/guest.c ../src/agent/il/body.c)
target_link_libraries(guest PRIVATE shared)

set(AGENT_PARSERS ${AGENT_SOURCES})
list(FILTER AGENT_PARSERS INCLUDE REGEX "/agent/(il/.*|clr/.*|stacks/(x64|x86|arm64)|probes/heap/landmarks_.*)\\.c")
set(SANITIZED_SOURCES ${SHARED_SOURCES} ${READER_SOURCES} ${TOOL_SOURCES} ${AGENT_PARSERS})
list(FILTER SANITIZED_SOURCES EXCLUDE REGEX "/cli/main\\.c")
if(CLRSIGHT_GUIDED)
  list(FILTER SANITIZED_SOURCES EXCLUDE REGEX "/src/cli/")
endif()
add_library(sanitized STATIC ${SANITIZED_SOURCES})
set_target_properties(sanitized PROPERTIES EXPORT_COMPILE_COMMANDS OFF) # or lint sees each file twice
set(SANITIZERS -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
target_compile_options(sanitized PUBLIC -O1 -g ${SANITIZERS})
target_link_libraries(sanitized PUBLIC Threads::Threads ${CMAKE_DL_LIBS} ${READER_LIBRARIES} ${SANITIZERS})

# It takes the files that the tool embeds from there. As a shared library, UBSan would ignore its log_path.
add_executable(sanitized_tool support/sanitizer_options.c ../src/cli/main.c
  $<TARGET_OBJECTS:clrsight> "$<FILTER:$<TARGET_OBJECTS:tool>,INCLUDE,/page/html>")
set_target_properties(sanitized_tool PROPERTIES OUTPUT_NAME clrsight RUNTIME_OUTPUT_DIRECTORY sanitized)
target_compile_definitions(sanitized_tool PRIVATE REPORTS="${CMAKE_CURRENT_BINARY_DIR}/sanitized/reports")
target_link_libraries(sanitized_tool PRIVATE sanitized -static-libasan -static-libubsan)
add_dependencies(sanitized_tool clrsight)

file(GLOB UNIT_TESTS CONFIGURE_DEPENDS unit/test_*.c)
foreach(source ${UNIT_TESTS})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE sanitized cmocka)
endforeach()
target_sources(test_arm64 PRIVATE ../src/agent/stacks/arm64.c)
target_sources(test_unwind_data PRIVATE ../src/os/windows/unwind_data.c)

target_sources(test_private_layouts PRIVATE ../src/agent/probes/heap/layout.c ../src/agent/threads.c)

# These need files that scenarios/test_symbols.py compiles for them.
foreach(name lines native_names annotation)
  add_executable(${name} unit/symbols/${name}.c unit/symbols/hearing.c)
  target_link_libraries(${name} PRIVATE sanitized cmocka)
endforeach()

file(GLOB FUZZ_SOURCES CONFIGURE_DEPENDS fuzz/*.c)
if(CLRSIGHT_GUIDED) # see `make fuzz`
  list(TRANSFORM FUZZ_SOURCES REPLACE "/main\\.c$" "/guided/main.c")
  target_compile_options(sanitized PUBLIC -fsanitize=fuzzer-no-link)
endif()
add_executable(fuzz ${FUZZ_SOURCES} ../src/control/agent_image.c ../src/os/windows/unwind_data.c)
set_source_files_properties(../src/control/agent_image.c PROPERTIES
  COMPILE_DEFINITIONS AGENT_PATH="${PROJECT_SOURCE_DIR}/LICENSE") # any file will do
target_link_libraries(fuzz PRIVATE sanitized $<$<BOOL:${CLRSIGHT_GUIDED}>:-fsanitize=fuzzer>)
set(FAKED os_read_file fopen64 be_the_target os_target_connect client_send os_has_registry
  os_event_log_read) # see the __wrap_ functions in fuzz/
list(TRANSFORM FAKED PREPEND LINKER:--wrap=)
target_link_options(fuzz PRIVATE ${FAKED})

add_executable(fleet_process ../bench/fleet_process.c)
target_link_libraries(fleet_process PRIVATE shared m)
