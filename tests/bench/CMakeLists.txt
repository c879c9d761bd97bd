add_executable(generate_workload
  generator/fleet_workload.cpp
  generator/line_workloads.cpp
  generator/main.cpp)
target_link_libraries(generate_workload PRIVATE fmt::fmt Snappy::snappy)
