#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/graph.h"
#include "models/learning_rate.h"

namespace enginebench {

// Turns a continuous label into a class: (label - lowest) / width, rounded and clamped.
struct Bins {
  double lowest;
  double width;
};

// One output of a model. The heads take the columns of the data's labels in order, one each.
struct Head {
  std::string name;
  int64_t width;
  op::Loss loss;
  std::optional<Bins> bins = {};

  bool classifies() const { return loss.kind == op::LossKind::cross_entropy; }
};

inline constexpr int64_t kLargestImageSide = 4096;

struct ImageSize {
  int64_t height;
  int64_t width;
  bool operator==(const ImageSize&) const = default;
};

// What a user may change about a network. Unset fields take the model's defaults.
struct ModelOptions {
  std::optional<ImageSize> image_size = {};
  std::optional<float> dropout = {};
  std::optional<double> throttle_range = {};
};

// Whose conventions a model follows, in its optimizer's defaults and its synthetic data.
enum class Heritage { keras, tf_cnn_benchmarks };

struct Model {
  std::string name;
  std::string header_name;  // set where tf_cnn_benchmarks prints another
  Heritage heritage = Heritage::keras;
  ModelOptions options;  // set where they apply to this model
  Shape input_shape;     // of one example
  std::vector<Head> heads;
  // Adds all layers, and returns each head's values before any softmax.
  std::function<std::vector<Value>(Graph& graph, Value x, bool training)> layers;

  int64_t batch_size = 0;
  Optimizer optimizer;
  LossScaling loss_scaling;
  LearningRate learning_rate;
  bool reports_weight_decay = true;  // as part of the training loss

  // What synthetic data stands in for. The size makes an epoch of the schedule, unless data is
  // given.
  std::string dataset;
  int64_t dataset_size = 0;

  bool takes_images() const { return input_shape.size() == 3; }
  bool classifies() const { return heads.front().classifies(); }
  int64_t output_width() const {
    int64_t width = 0;
    for (const Head& head : heads) width += head.width;
    return width;
  }
};

}  // namespace enginebench
