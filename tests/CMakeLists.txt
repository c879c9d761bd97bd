find_package(doctest CONFIG REQUIRED)

add_library(varve_test_main STATIC support/main.cpp)
target_link_libraries(varve_test_main PUBLIC doctest::doctest)

# varve_test_suite(NAME SOURCES... LIBRARIES...) builds NAME_test and registers it with CTest.
function(varve_test_suite name)
  cmake_parse_arguments(PARSE_ARGV 1 suite "" "" "SOURCES;LIBRARIES")
  add_executable(${name}_test ${suite_SOURCES})
  target_link_libraries(${name}_test PRIVATE varve_test_main ${suite_LIBRARIES})
  # Test code is long and runs once: optimizing it costs more time than it saves.
  target_compile_options(${name}_test PRIVATE -O0)
  add_test(NAME ${name} COMMAND ${name}_test)
endfunction()

add_subdirectory(aggregates)
add_subdirectory(cluster)
add_subdirectory(compression)
add_subdirectory(engine)
add_subdirectory(query)
add_subdirectory(recovery)
add_subdirectory(retention)
add_subdirectory(server)
add_subdirectory(simulation)
add_subdirectory(bench)
if(VARVE_SANITIZE MATCHES fuzzer)
  add_subdirectory(fuzz)
endif()
