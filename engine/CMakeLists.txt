# The vocabulary that the engine shares with its callers.
add_library(varve_base STATIC
  base/hash.cpp
  base/logging.cpp
  base/thread_pool.cpp
  base/time.cpp
  model/matcher.cpp
  model/regex_shape.cpp)
target_link_libraries(varve_base
  PUBLIC fmt::fmt Threads::Threads
  PRIVATE spdlog::spdlog PkgConfig::re2 PkgConfig::xxhash)

add_library(varve_engine INTERFACE)
target_link_libraries(varve_engine INTERFACE varve_base)
