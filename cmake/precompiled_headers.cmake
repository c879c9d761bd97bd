# Parsing the standard library is a third of the time that a file takes to compile, so all targets
# share it precompiled. Code that is not optimized cannot use the same copy as code that is.
file(GENERATE OUTPUT empty.cpp CONTENT "")
foreach(holder IN ITEMS varve_headers varve_headers_O0)
  add_library(${holder} OBJECT EXCLUDE_FROM_ALL ${PROJECT_BINARY_DIR}/empty.cpp)
  target_precompile_headers(${holder} PRIVATE
    <algorithm> <array> <atomic> <bit> <chrono> <cmath> <condition_variable> <cstring> <deque>
    <functional> <map> <memory> <mutex> <numeric> <optional> <ranges> <set> <span> <string>
    <string_view> <thread> <vector>)
endforeach()
target_compile_options(varve_headers_O0 PRIVATE -O0)

function(share_headers_below folder)
  get_directory_property(subfolders DIRECTORY ${folder} SUBDIRECTORIES)
  foreach(subfolder IN LISTS subfolders)
    share_headers_below(${subfolder})
    get_directory_property(targets DIRECTORY ${subfolder} BUILDSYSTEM_TARGETS)
    foreach(target IN LISTS targets)
      get_target_property(type ${target} TYPE)
      get_target_property(options ${target} COMPILE_OPTIONS)
      if(type MATCHES "UTILITY|INTERFACE")
        continue()
      elseif("-O0" IN_LIST options)
        target_precompile_headers(${target} REUSE_FROM varve_headers_O0)
      else()
        target_precompile_headers(${target} REUSE_FROM varve_headers)
      endif()
    endforeach()
  endforeach()
endfunction()
share_headers_below(${PROJECT_SOURCE_DIR})
