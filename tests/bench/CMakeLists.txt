add_executable(generate_workload
  generator/fleet_workload.cpp
  generator/line_workloads.cpp
  generator/main.cpp
  generator/patterns.cpp)
target_link_libraries(generate_workload PRIVATE fmt::fmt Snappy::snappy)

add_executable(query_floor query_floor.cpp)
target_link_libraries(query_floor PRIVATE varve_server)
