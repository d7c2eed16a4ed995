add_library(enginebench_models STATIC
  catalog.cpp
  donkey.cpp
  mlp.cpp
  step_graph.cpp)
target_link_libraries(enginebench_models PUBLIC enginebench_core)
