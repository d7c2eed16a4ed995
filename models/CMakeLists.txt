add_library(enginebench_models STATIC
  endings.cpp
  fine_tuning.cpp
  heads.cpp
  learning_rate.cpp
  log_softmax.cpp
  model.cpp
  recipe.cpp
  recipe_options.cpp
  step_graph.cpp
  zoo/catalog.cpp
  zoo/donkey.cpp
  zoo/hub_models.cpp
  zoo/imagenet/builder.cpp
  zoo/imagenet/chains.cpp
  zoo/imagenet/googlenet.cpp
  zoo/imagenet/inception.cpp
  zoo/imagenet/resnet.cpp
  zoo/mlp.cpp
  zoo/networks/bert.cpp
  zoo/networks/convnext.cpp
  zoo/networks/efficientnet.cpp
  zoo/networks/gpt2.cpp
  zoo/networks/resnet.cpp
  zoo/networks/timm.cpp
  zoo/networks/torch_layers.cpp
  zoo/networks/vit.cpp)
target_link_libraries(enginebench_models PUBLIC enginebench_core)
