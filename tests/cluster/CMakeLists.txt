varve_test_suite(cluster
  SOURCES node_test.cpp
  LIBRARIES varve_cluster varve_test_database)
