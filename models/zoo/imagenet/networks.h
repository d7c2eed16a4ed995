#pragma once

#include "models/model.h"

// The networks as tf_cnn_benchmarks builds them, which is not always as their papers do.
namespace enginebench::imagenet {

// chains.cpp
Model trivial(const ModelOptions& options);
Model lenet(const ModelOptions& options);
Model alexnet(const ModelOptions& options);
Model vgg(int layers, const ModelOptions& options);

// googlenet.cpp, inception.cpp
Model googlenet(const ModelOptions& options);
Model inception3(const ModelOptions& options);

// resnet.cpp
enum class ResnetVersion { v1, v1_5, v2 };
Model resnet(int layers, ResnetVersion version, const ModelOptions& options);

}  // namespace enginebench::imagenet
