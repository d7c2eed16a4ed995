add_library(enginebench_reference STATIC
  attention.cpp
  batch_norm.cpp
  copies.cpp
  elementwise.cpp
  exchange.cpp
  layer_norm.cpp
  losses.cpp
  pooling.cpp
  products.cpp
  reference_backend.cpp
  update.cpp)
target_link_libraries(enginebench_reference PUBLIC enginebench_core)

# Its sums would take most of a sanitized run. They index only spans and vectors, whose bounds
# the standard library checks in that build.
set_source_files_properties(products.cpp PROPERTIES COMPILE_OPTIONS "-O3;-fno-sanitize=all")
