# Every NAME_test.c below unit/ and integration/ becomes one program, unit_NAME or
# integration_NAME, and one ctest test of that name. A new file needs no edit here.

pkg_check_modules(TEST_LIBS REQUIRED IMPORTED_TARGET check libmicrohttpd jansson libcrypto libssl libcurl)

# Independent of the product's code, so that it can judge that code.
file(GLOB SUPPORT_SOURCES CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${SUPPORT_SOURCES})
target_include_directories(test_support PUBLIC .)
target_compile_definitions(test_support PUBLIC
                           CAPTURES_DIR="${CMAKE_CURRENT_SOURCE_DIR}/captures"
                           SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                           BUILD_DIR="${PROJECT_BINARY_DIR}"
                           CMAKE_PROGRAM="${CMAKE_COMMAND}"
                           PROJECT_VERSION="${PROJECT_VERSION}"
                           JOBHERALD_PROGRAM="$<TARGET_FILE:jobherald>")
target_link_libraries(test_support PUBLIC PkgConfig::TEST_LIBS Threads::Threads)

# Preloaded into the daemon, where they run before any sanitizer is ready.
foreach(name clock faults)
  add_library(test_${name} SHARED support/preload/${name}.c)
  target_include_directories(test_${name} PRIVATE .)
  target_compile_options(test_${name} PRIVATE -fno-sanitize=all)
  target_link_libraries(test_${name} PRIVATE -fno-sanitize=all ${CMAKE_DL_LIBS})
endforeach()
target_compile_definitions(test_support PUBLIC
                           CLOCK_LIBRARY="$<TARGET_FILE:test_clock>"
                           FAULTS_LIBRARY="$<TARGET_FILE:test_faults>")
target_link_libraries(test_support PUBLIC test_clock)
add_dependencies(test_support test_faults)

foreach(kind unit integration)
  add_custom_target(${kind}_tests)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${kind}/*_test.c)
  foreach(source ${sources})
    get_filename_component(subject ${source} NAME_WE)
    string(REGEX REPLACE "_test$" "" name ${kind}_${subject})
    add_executable(${name} ${source})
    add_dependencies(${kind}_tests ${name})
    target_link_libraries(${name} PRIVATE test_support)
    if(kind STREQUAL "unit")
      target_link_libraries(${name} PRIVATE jobherald_cli)
    else()
      add_dependencies(${name} jobherald)
    endif()
    add_test(NAME ${name} COMMAND ${name})
    set_tests_properties(${name} PROPERTIES LABELS ${kind} TIMEOUT 1800 SKIP_RETURN_CODE 77)
  endforeach()
endforeach()

# This test has several files, and its services.c takes the place of the transfers.
file(GLOB MESSAGE_MODEL_SOURCES CONFIGURE_DEPENDS unit/message_model/*.c)
target_sources(unit_message_model PRIVATE ${MESSAGE_MODEL_SOURCES})
target_link_libraries(unit_message_model PRIVATE
                      -Wl,--wrap=transfer_start,--wrap=transfer_response,--wrap=transfer_destroy)

target_link_libraries(unit_log_readers PRIVATE
                      -Wl,--wrap=kill,--wrap=log_child_main,--wrap=initgroups)

# It loads the dumps in formats/.
target_link_libraries(integration_upgrade PRIVATE sqlite3)

# The linker fails if any file of one library needs the other library.
foreach(part daemon collector)
  add_executable(alone_${part} alone.c)
  target_link_libraries(alone_${part} PRIVATE
                        -Wl,--whole-archive jobherald_${part} -Wl,--no-whole-archive)
  add_test(NAME alone_${part} COMMAND alone_${part})
  set_tests_properties(alone_${part} PROPERTIES LABELS unit)
endforeach()

# For the shell tests in system/, which tests/system/run runs.
add_executable(system_receiver system/receiver.c)
target_link_libraries(system_receiver PRIVATE PkgConfig::TEST_LIBS)

# For scripts/report-picture.
add_executable(example_report EXCLUDE_FROM_ALL example_report.c)
target_link_libraries(example_report PRIVATE jobherald_cli)

add_subdirectory(bench)

# fuzz/run builds the fuzzers. This target only tells clang-tidy how to compile them.
file(GLOB FUZZ_SOURCES CONFIGURE_DEPENDS fuzz/*.c)
add_library(fuzz_sources OBJECT EXCLUDE_FROM_ALL ${FUZZ_SOURCES})
target_link_libraries(fuzz_sources PRIVATE jobherald_cli)
target_compile_options(fuzz_sources PRIVATE -UNDEBUG)
