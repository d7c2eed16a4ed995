add_library(enginebench_reference STATIC
  elementwise.cpp
  losses.cpp
  products.cpp
  reference_backend.cpp
  update.cpp)
target_link_libraries(enginebench_reference PUBLIC enginebench_core)
