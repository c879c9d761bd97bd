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

# Most of the rest goes to the same templates, over and over. So a target's files in one folder are
# compiled as one. Highway's kernels include themselves, and the parser of lines and the codecs
# stay apart so that a large unit does not limit what is inlined into their loops. Each file of the
# retention tests has constants of its own under the same names.
function(join_by_folder target)
  get_target_property(base ${target} SOURCE_DIR)
  get_target_property(sources ${target} SOURCES)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${base} NORMALIZE)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME group)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    if(NOT folder MATCHES "^(compression|query/kernels|server/protocol/line|tests/retention)$")
      set_source_files_properties(${source} TARGET_DIRECTORY ${target}
                                  PROPERTIES UNITY_GROUP ${group})
    endif()
  endforeach()
endfunction()

function(quicken_below folder)
  get_directory_property(subfolders DIRECTORY ${folder} SUBDIRECTORIES)
  foreach(subfolder IN LISTS subfolders)
    quicken_below(${subfolder})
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
      join_by_folder(${target})
    endforeach()
  endforeach()
endfunction()
quicken_below(${PROJECT_SOURCE_DIR})
