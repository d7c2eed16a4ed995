add_library(enginebench_models STATIC
  learning_rate.cpp
  model.cpp
  recipe.cpp
  recipe_options.cpp
  step_graph.cpp
  zoo/catalog.cpp
  zoo/donkey.cpp
  zoo/imagenet/builder.cpp
  zoo/imagenet/chains.cpp
  zoo/imagenet/googlenet.cpp
  zoo/imagenet/inception.cpp
  zoo/imagenet/resnet.cpp
  zoo/mlp.cpp)
target_link_libraries(enginebench_models PUBLIC enginebench_core)
