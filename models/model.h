#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/graph/graph.h"
#include "models/learning_rate.h"

namespace enginebench {

// Turns a continuous label into a class: (label - lowest) / width, rounded and clamped.
struct Bins {
  double lowest;
  double width;
};

// One output of a model. The heads take the columns of the data's labels in order.
struct Head {
  std::string name;
  int64_t width;
  op::Loss loss;
  std::optional<Bins> bins = {};

  bool classifies() const { return loss.kind == op::LossKind::cross_entropy; }
  int64_t label_count() const { return classifies() ? 1 : width; }
};

inline constexpr int64_t kLargestImageSide = 4096;

struct ImageSize {
  int64_t height;
  int64_t width;
  bool operator==(const ImageSize&) const = default;
};

// Donkey Car's crop, which blacks out the margins and keeps the image's size.
struct Crop {
  int64_t top = 0;
  int64_t bottom = 0;
  int64_t left = 0;
  int64_t right = 0;
};

// What a user may change about a network. Unset fields take the model's defaults.
struct ModelOptions {
  std::optional<ImageSize> image_size = {};
  std::optional<float> dropout = {};
  std::optional<double> throttle_range = {};
  std::optional<Crop> crop = {};
  // Whether bytes become -1..1, as photos do, and not 0..1. The first data settles it.
  std::optional<bool> centred_pixels = {};
};

// Whose conventions a model follows, in its optimizer's defaults and its synthetic data.
enum class Heritage { keras, tf_cnn_benchmarks };

// When training ends, and which epoch's weights are its result.
struct Stopping {
  int64_t epochs = 15;
  int64_t patience = 0;  // epochs in a row without a gain on the validation set; 0 is no limit
  double min_delta = 0;  // what counts as a gain
  bool keeps_best = false;
};

struct Model {
  std::string name;
  std::string header_name;  // set where tf_cnn_benchmarks prints another
  Heritage heritage = Heritage::keras;
  ModelOptions options;  // set where they apply to this model
  Shape input_shape;     // of one example
  std::vector<Head> heads;
  bool drives = false;                   // its heads are a Donkey Car's steering and throttle
  std::vector<std::string> class_names;  // of classes 1, 2, ..., if folders have named them
  // Adds all layers, and returns each head's values before any softmax.
  std::function<std::vector<Value>(Graph& graph, Value x, bool training)> layers;

  int64_t batch_size = 0;
  Optimizer optimizer;
  LossScaling loss_scaling;
  Replication replication;
  Stopping stopping;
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
