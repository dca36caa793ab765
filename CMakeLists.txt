cmake_minimum_required(VERSION 3.20)
project(jobherald VERSION 1.2.0 DESCRIPTION "Slurm job alerts by chat, push and e-mail" LANGUAGES C)

option(JOBHERALD_TESTS "Build the tests" OFF)
option(JOBHERALD_WERROR "Treat warnings as errors" OFF)
set(JOBHERALD_SANITIZE "" CACHE STRING "Value for -fsanitize=, such as address,undefined or thread")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64)
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wformat=2 -Wundef -Wvla
                    -Wstrict-prototypes -Wmissing-prototypes -Wwrite-strings
                    -fstack-protector-strong -fno-semantic-interposition)
add_link_options(-Wl,-z,relro,-z,now)
if(JOBHERALD_WERROR)
  add_compile_options(-Werror)
endif()
if(JOBHERALD_SANITIZE)
  add_compile_options(-fsanitize=${JOBHERALD_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${JOBHERALD_SANITIZE})
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBS REQUIRED IMPORTED_TARGET
                  libcurl inih sqlite3>=3.24 jansson libcrypto libxxhash>=0.8
                  libpcre2-8)
# These two have no pkg-config file, so they are also sought beside the others, and where modules and
# conda put things.
find_library(EV_LIBRARY ev HINTS ${LIBS_LIBRARY_DIRS} ENV LIBRARY_PATH $ENV{CONDA_PREFIX}/lib)
foreach(header ev uthash)
  string(TOUPPER ${header} name)
  find_path(${name}_INCLUDE_DIR ${header}.h
            HINTS ${LIBS_INCLUDE_DIRS} ENV CPATH $ENV{CONDA_PREFIX}/include)
endforeach()
if(NOT EV_LIBRARY OR NOT EV_INCLUDE_DIR OR NOT UTHASH_INCLUDE_DIR)
  message(FATAL_ERROR "libev or uthash is missing; scripts/packages.sh lists the packages")
endif()

# A library for each part, so that the tests link the very code that ships. The daemon and the
# collector share only common.
foreach(part common daemon collector cli)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${part}/*.c)
  list(REMOVE_ITEM sources ${PROJECT_SOURCE_DIR}/cli/main.c)
  add_library(jobherald_${part} STATIC ${sources})
endforeach()
target_include_directories(jobherald_common PUBLIC .)
target_include_directories(jobherald_common SYSTEM PUBLIC ${EV_INCLUDE_DIR} ${UTHASH_INCLUDE_DIR})
target_compile_definitions(jobherald_common PUBLIC JOBHERALD_VERSION="${PROJECT_VERSION}")
target_link_libraries(jobherald_common PUBLIC PkgConfig::LIBS Threads::Threads)
target_link_libraries(jobherald_daemon PUBLIC jobherald_common ${EV_LIBRARY} m)
target_link_libraries(jobherald_collector PUBLIC jobherald_common)
target_link_libraries(jobherald_cli PUBLIC jobherald_daemon jobherald_collector)

include(packaging/cmake/embedded.cmake)

add_executable(jobherald cli/main.c)
target_link_libraries(jobherald PRIVATE jobherald_cli)

include(packaging/cmake/install.cmake)

if(JOBHERALD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
