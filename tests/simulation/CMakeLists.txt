# Not a suite's source, so that it is optimized: long runs spend their time here.
add_library(varve_simulation STATIC model.cpp simulation.cpp step_model.cpp workload.cpp)
target_link_libraries(varve_simulation PUBLIC varve_test_rig)
target_compile_options(varve_simulation PRIVATE -O1)
set_target_properties(varve_simulation PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)

varve_test_suite(simulation
  SOURCES fault_test.cpp full_disk_test.cpp simulation_test.cpp
  LIBRARIES varve_simulation)
