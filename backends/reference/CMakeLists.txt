add_library(enginebench_reference STATIC
  batch_norm.cpp
  elementwise.cpp
  exchange.cpp
  losses.cpp
  pooling.cpp
  products.cpp
  reference_backend.cpp
  rounding.cpp
  update.cpp)
target_link_libraries(enginebench_reference PUBLIC enginebench_core)
