# A project of its own, because libFuzzer needs clang and only a part of the sources. Use ./run.
cmake_minimum_required(VERSION 3.16)
project(jobherald_fuzz LANGUAGES C)

get_filename_component(ROOT ../.. ABSOLUTE)
find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBS REQUIRED IMPORTED_TARGET libcurl inih jansson libcrypto libxxhash
                  libpcre2-8)

add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64 JOBHERALD_VERSION="fuzz")
add_compile_options(-O1 -gline-tables-only -Wall -Wextra -fno-sanitize-recover=all
                    -fsanitize=fuzzer-no-link,address,undefined)
add_link_options(-fsanitize=fuzzer,address,undefined)

file(GLOB SOURCES CONFIGURE_DEPENDS ${ROOT}/common/*/*.c ${ROOT}/daemon/jobs/*.c
     ${ROOT}/daemon/message/*.c ${ROOT}/daemon/settings/*.c ${ROOT}/daemon/transport/*.c
     ${ROOT}/daemon/destination/*.c ${ROOT}/daemon/control/call.c ${ROOT}/collector/diagnose/*.c)
include(${ROOT}/packaging/cmake/embedded.cmake)
add_library(fuzzed STATIC ${SOURCES})
target_include_directories(fuzzed PUBLIC ${ROOT})
target_link_libraries(fuzzed PUBLIC PkgConfig::LIBS m)

foreach(subject capture settings log request)
  add_executable(${subject}_fuzz ${subject}_fuzz.c)
  target_link_libraries(${subject}_fuzz PRIVATE fuzzed)
endforeach()
