#pragma once

#include <optional>
#include <string>
#include <vector>

#include "models/learning_rate.h"
#include "models/model.h"
#include "models/preprocessing.h"

namespace enginebench {

inline constexpr std::array<std::string_view, 3> kLossNames = {"cross_entropy", "squared_error",
                                                               "binary_cross_entropy"};
inline std::string_view name_of(op::LossKind loss) { return kLossNames[static_cast<size_t>(loss)]; }

// Turns a continuous label into a class: (label - lowest) / width, rounded and clamped.
struct Bins {
  double lowest = 0;
  double width = 1;
};

// How one output is scored. The outputs take the columns of the data's labels in order.
struct Objective {
  op::Loss loss;
  std::optional<Bins> bins = {};
  std::optional<Scaling> scaling = {};  // of a number that is learnt; predictions undo it
  bool predicts_next = false;           // each token's label is that of the token after it
  bool classes_first = false;           // on axis 1, as in [n, classes, height, width]
  bool is_scored = true;                // if not, the output has no labels, and is given as it is

  static Objective none() { return {.loss = {op::LossKind::squared_error}, .is_scored = false}; }
  bool classifies() const { return loss.kind == op::LossKind::cross_entropy; }
  bool is_binary() const { return loss.kind == op::LossKind::binary_cross_entropy; }
};

struct ClassNames {
  // Its number, for a class that has none.
  std::string name_of(int64_t label) const {
    return label >= first && label - first < std::ssize(names) ? names[label - first]
                                                               : std::to_string(label);
  }

  std::vector<std::string> names = {};
  int64_t first = 0;  // the class of the first name: ImageNet's models keep 0 for the background
};

// What training may do to an image at random.
struct Augmentations {
  bool brightness = false;  // these two are for tubs
  bool blur = false;
  bool distortions = false;  // and these are for photos
  double least_area = 0.05;  // the share of a photo that a crop keeps
  bool crop = true;          // if not, training sees the part of a photo that evaluation does
  bool mirror = true;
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

  std::vector<Objective> objectives = {};  // one for each output; those that are scored come first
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
  float label_smoothing = 0;           // of the loss in training
  LossScaling loss_scaling = {};
  bool reports_weight_decay = true;  // as part of the training loss
  Stopping stopping = {};
  bool fine_tunes = false;  // its defaults are those for pretrained weights

  // What synthetic data stands in for. Real data sets the size, which is an epoch of the schedule.
  std::string dataset = "random";
  int64_t dataset_size = 10000;
};

// What the zoo, the library and a checkpoint each produce.
struct ModelSpec {
  Model model;
  Recipe recipe = {};
};

// One example's output as its loss sees it.
struct OutputRows {
  int64_t width;          // of a row, which for a classifier has a value for each class
  int64_t positions = 0;  // its tokens, pixels or time steps, if each has a row of classes
};
OutputRows rows_of(const ModelSpec& spec, size_t output);
inline bool labels_positions(const ModelSpec& spec) { return rows_of(spec, 0).positions > 0; }
// A single logit of a binary loss stands for two.
inline int64_t class_count(const Objective& objective, int64_t width) {
  return objective.is_binary() ? std::max<int64_t>(width, 2) : width;
}

// Throws if the two do not fit each other.
void check_spec(const ModelSpec& spec);

}  // namespace enginebench
