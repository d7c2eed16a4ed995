add_library(enginebench_models STATIC
  catalog.cpp
  donkey.cpp
  imagenet/builder.cpp
  imagenet/chains.cpp
  imagenet/googlenet.cpp
  imagenet/inception.cpp
  imagenet/resnet.cpp
  learning_rate.cpp
  mlp.cpp
  step_graph.cpp)
target_link_libraries(enginebench_models PUBLIC enginebench_core)
