cmake_minimum_required(VERSION 4.4)
project(varve VERSION 0.1.0 LANGUAGES CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

set(VARVE_SANITIZE "" CACHE STRING "Sanitizers to build with, as -fsanitize lists them")
option(VARVE_TESTS "Build the tests and benchmarks" ON)

add_compile_options(
  -Wall -Wextra -Wshadow -Wno-missing-field-initializers -Werror
  # Debian's Abseil includes <ciso646>, whose #warning no system folder silences.
  -Wno-cpp
  # A column of 64-bit words is read as integers or as floats, as its type says.
  -fno-strict-aliasing
  # A fused multiply-add rounds differently, and stored floats must decode alike on every machine.
  -ffp-contract=off)
if(VARVE_SANITIZE)
  add_compile_options(-fsanitize=${VARVE_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${VARVE_SANITIZE})
endif()
include_directories(${PROJECT_SOURCE_DIR})

include(cmake/toolchain.cmake)
include(cmake/dependencies.cmake)

add_subdirectory(compression)
add_subdirectory(engine)
add_subdirectory(query)
add_subdirectory(server)
add_subdirectory(packaging)

if(VARVE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

include(cmake/build_time.cmake)
