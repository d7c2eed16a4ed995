#pragma once

#include <map>

#include "core/error.h"
#include "core/precision.h"
#include "models/recipe.h"

namespace enginebench {

// What a user has asked to change in a recipe. An unset field leaves it as it is.
struct RecipeOptions {
  struct Constant {
    float Optimizer::*field;
    float value;
    std::optional<OptimizerKind> only_for = {};
  };

  std::optional<int64_t> batch_size;
  std::optional<uint64_t> seed;
  std::optional<Crop> crop;
  std::optional<Trapeze> trapeze;
  std::optional<bool> masks_last;
  std::optional<bool> shuffle;
  std::optional<bool> brightness;
  std::optional<bool> blur;
  std::optional<bool> distortions;
  std::optional<bool> random_crop;
  std::optional<bool> mirror;
  std::optional<double> validation_split;
  std::vector<double> pixel_mean;  // these two have one value, or one for each channel
  std::vector<double> pixel_deviation;

  std::optional<OptimizerKind> optimizer;
  std::map<std::string, Constant> constants;  // by flag
  std::optional<bool> reports_weight_decay;
  std::optional<float> label_smoothing;

  std::optional<double> learning_rate;
  std::optional<LearningRate> piecewise;
  std::optional<double> resnet_base_rate;
  double warmup_epochs = 0;
  double epochs_per_decay = 0;
  double decay_factor = 0;
  double minimum_rate = 0;
  std::optional<bool> cosine;
  std::optional<double> warmup_share;

  std::optional<float> loss_scale;
  std::optional<bool> dynamic_loss_scale;
  std::optional<int64_t> loss_scale_interval;

  std::optional<int64_t> epochs;
  std::optional<int64_t> patience;
  std::optional<double> min_delta;
  std::optional<bool> keep_best;
};

// Throws for options that contradict each other, and notes those that this optimizer, schedule or
// precision has no use for.
void apply_options(const RecipeOptions& options, Precision precision, Recipe& recipe,
                   const Notify& note);

// Returns whether that changes it. Throws unless the model takes images with such channels.
bool apply_pixel_scaling(const RecipeOptions& options, ModelSpec& spec);

}  // namespace enginebench
