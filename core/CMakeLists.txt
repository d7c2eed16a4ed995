add_library(enginebench_core STATIC
  buckets.cpp
  cost.cpp
  fusion.cpp
  gradients.cpp
  graph.cpp
  graph_editor.cpp
  group.cpp
  initializer.cpp
  layers.cpp
  memory_planner.cpp
  names.cpp
  op_traits.cpp
  optimizer.cpp
  precision.cpp
  schedule.cpp
  shape_inference.cpp
  tensor_type.cpp
  training.cpp
  variable_table.cpp)
target_link_libraries(enginebench_core PUBLIC fmt::fmt)
