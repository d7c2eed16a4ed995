add_library(enginebench_core STATIC
  graph/broadcast.cpp
  graph/cost.cpp
  graph/function.cpp
  graph/graph.cpp
  graph/initializer.cpp
  graph/layers.cpp
  graph/op_traits.cpp
  graph/optimizer.cpp
  graph/shape_inference.cpp
  graph/sparse_map.cpp
  graph/tensor_type.cpp
  graph/variable_table.cpp
  group.cpp
  names.cpp
  passes/chains.cpp
  passes/element_types.cpp
  passes/fusion.cpp
  passes/graph_editor.cpp
  passes/inference.cpp
  passes/memory_planner.cpp
  passes/schedule.cpp
  passes/shape_changes.cpp
  precision.cpp
  training/buckets.cpp
  training/gradients.cpp
  training/training_step.cpp)
target_link_libraries(enginebench_core PUBLIC fmt::fmt)
