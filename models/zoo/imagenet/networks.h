#pragma once

#include "models/recipe.h"

// The networks as tf_cnn_benchmarks builds them, which is not always as their papers do.
namespace enginebench::imagenet {

// chains.cpp
ModelSpec trivial(const ZooOptions& options);
ModelSpec lenet(const ZooOptions& options);
ModelSpec alexnet(const ZooOptions& options);
ModelSpec vgg(int layers, const ZooOptions& options);

// googlenet.cpp, inception.cpp
ModelSpec googlenet(const ZooOptions& options);
ModelSpec inception3(const ZooOptions& options);

// resnet.cpp
enum class ResnetVersion { v1, v1_5, v2 };
ModelSpec resnet(int layers, ResnetVersion version, const ZooOptions& options);

}  // namespace enginebench::imagenet
