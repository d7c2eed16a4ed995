#pragma once

#include <optional>
#include <string>
#include <vector>

#include "models/learning_rate.h"
#include "models/model.h"

namespace enginebench {

// Turns a continuous label into a class: (label - lowest) / width, rounded and clamped.
struct Bins {
  double lowest = 0;
  double width = 1;
};

// How one output is scored. The outputs take the columns of the data's labels in order.
struct Objective {
  op::Loss loss;
  std::optional<Bins> bins = {};

  bool classifies() const { return loss.kind == op::LossKind::cross_entropy; }
};

// How images become the model's input.
struct Preprocessing {
  bool takes_tubs = false;  // and not photos; the outputs are then steering and throttle
  std::optional<Crop> crop = {};
  // Whether bytes become -1..1, and not 0..1.
  std::optional<bool> centred_pixels = {};
  bool centres_photos = false;  // if so, the first data settles that
};

struct ClassNames {
  std::vector<std::string> names = {};
  int64_t first = 0;  // the class of the first name: ImageNet's models keep 0 for the background
};

// What training may do to an image at random, beyond the crop and mirror that every photo gets.
struct Augmentations {
  bool brightness = false;  // these two are for tubs
  bool blur = false;
  bool distortions = false;  // and this is for photos
};

// When training ends, and which epoch's weights are its result.
struct Stopping {
  int64_t epochs = 15;
  int64_t patience = 0;  // epochs in a row without a gain on the validation set; 0 is no limit
  double min_delta = 0;  // what counts as a gain
  bool keeps_best = false;
};

// How to train and feed a model. The defaults are those of Keras.
struct Recipe {
  bool classifies() const { return objectives.front().classifies(); }

  std::vector<Objective> objectives = {};  // one for each output
  Preprocessing preprocessing = {};
  ClassNames classes = {};

  int64_t batch_size = 32;
  uint64_t seed = 1234;
  bool shuffle = true;
  Augmentations augmentations = {};
  double validation_split = 0.2;
  bool shuffles_before_split = true;  // with `shuffle`. The library takes its data as it comes.

  Optimizer optimizer = {OptimizerKind::adam};
  LearningRate learning_rate = {0.001};
  bool rate_follows_optimizer = true;  // another optimizer brings its own default rate
  LossScaling loss_scaling = {};
  bool reports_weight_decay = true;  // as part of the training loss
  Stopping stopping = {};

  // What synthetic data stands in for. Real data sets the size, which is an epoch of the schedule.
  std::string dataset = "random";
  int64_t dataset_size = 10000;
};

// What the zoo, the library and a checkpoint each produce.
struct ModelSpec {
  Model model;
  Recipe recipe = {};
};

// Throws if the two do not fit each other.
void check_spec(const ModelSpec& spec);

}  // namespace enginebench
