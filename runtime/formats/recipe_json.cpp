#include "runtime/formats/recipe_json.h"

#include "runtime/formats/json_fields.h"

namespace enginebench {
namespace json_fields {

inline auto names_of(op::LossKind /*kind*/, Tag /*tag*/) { return kLossNames; }
inline auto names_of(OptimizerKind /*kind*/, Tag /*tag*/) { return kOptimizerNames; }

inline auto names_of(Interpolation /*kind*/, Tag /*tag*/) { return kInterpolationNames; }

void fields(Scaling& x, Visitor auto& field) {
  field("mean", x.mean);
  field("deviation", x.deviation);
}

void fields(Bins& x, Visitor auto& field) {
  field("lowest", x.lowest);
  field("width", x.width);
}

void fields(Objective& x, Visitor auto& field) {
  field("loss", x.loss.kind);
  field("weight", x.loss.weight);
  field("bins", x.bins);
  field("scaling", x.scaling);
  field("predicts_next", x.predicts_next);
  field("classes_first", x.classes_first);
  field("scored", x.is_scored);
}

void fields(Crop& x, Visitor auto& field) {
  field("top", x.top);
  field("bottom", x.bottom);
  field("left", x.left);
  field("right", x.right);
}

void fields(Trapeze& x, Visitor auto& field) {
  field("upper_left", x.upper_left);
  field("upper_right", x.upper_right);
  field("lower_left", x.lower_left);
  field("lower_right", x.lower_right);
  field("top", x.top);
  field("bottom", x.bottom);
}

void fields(Resizing& x, Visitor auto& field) {
  field("interpolation", x.interpolation);
  field("crop_share", x.crop_share);
  field("keeps_aspect", x.keeps_aspect);
}

void fields(TableColumn& x, Visitor auto& field) {
  field("name", x.name);
  field("categories", x.categories);
  field("lowest", x.lowest);
  field("highest", x.highest);
  field("scaling", x.scaling);
}

inline std::array<std::string_view, 2> names_of(DecimalMark /*mark*/, Tag /*tag*/) {
  return {"point", "comma"};
}

void fields(TableSchema& x, Visitor auto& field) {
  field("columns", x.columns);
  field("target", x.target);
  field("decimal_mark", x.decimal_mark);
}

void fields(Preprocessing& x, Visitor auto& field) {
  field("takes_tubs", x.takes_tubs);
  field("crop", x.crop);
  field("trapeze", x.trapeze);
  field("masks_last", x.masks_last);
  field("centred_pixels", x.centred_pixels);
  field("centres_photos", x.centres_photos);
  field("resizing", x.resizing);
  field("channel_scaling", x.channel_scaling);
  field("table", x.table);
  field("scaling_is_known", x.scaling_is_known);
}

void fields(Augmentations& x, Visitor auto& field) {
  field("brightness", x.brightness);
  field("blur", x.blur);
  field("distortions", x.distortions);
  field("least_area", x.least_area);
  field("crop", x.crop);
  field("mirror", x.mirror);
}

void fields(Optimizer& x, Visitor auto& field) {
  field("kind", x.kind);
  field("momentum", x.momentum);
  field("rmsprop_decay", x.rmsprop_decay);
  field("rmsprop_momentum", x.rmsprop_momentum);
  field("rmsprop_epsilon", x.rmsprop_epsilon);
  field("rmsprop_initial_square", x.rmsprop_initial_square);
  field("adam_beta1", x.adam_beta1);
  field("adam_beta2", x.adam_beta2);
  field("adam_epsilon", x.adam_epsilon);
  field("weight_decay", x.weight_decay);
  field("gradient_clip", x.gradient_clip);
  field("max_gradient_norm", x.max_gradient_norm);
}

void fields(LearningRate::Change& x, Visitor auto& field) {
  field("epoch", x.epoch);
  field("rate", x.rate);
}

void fields(LearningRate& x, Visitor auto& field) {
  field("initial", x.initial);
  field("changes", x.changes);
  field("warmup_epochs", x.warmup_epochs);
  field("epochs_per_decay", x.epochs_per_decay);
  field("decay_factor", x.decay_factor);
  field("minimum", x.minimum);
  field("reference_batch", x.reference_batch);
  field("cosine", x.cosine);
  field("warmup_share", x.warmup_share);
}

void fields(LossScaling& x, Visitor auto& field) {
  field("scale", x.scale);
  field("dynamic", x.dynamic);
  field("growth_interval", x.growth_interval);
}

void fields(Stopping& x, Visitor auto& field) {
  field("epochs", x.epochs);
  field("patience", x.patience);
  field("min_delta", x.min_delta);
  field("keep_best", x.keeps_best);
}

// A checkpoint has the names of the classes under a key of their own.
void fields(Recipe& x, Visitor auto& field) {
  field("objectives", x.objectives);
  field("preprocessing", x.preprocessing);
  field("first_class", x.classes.first);
  field("batch_size", x.batch_size);
  field("seed", x.seed);
  field("shuffle", x.shuffle);
  field("augmentations", x.augmentations);
  field("validation_split", x.validation_split);
  field("shuffles_before_split", x.shuffles_before_split);
  field("optimizer", x.optimizer);
  field("learning_rate", x.learning_rate);
  field("rate_follows_optimizer", x.rate_follows_optimizer);
  field("label_smoothing", x.label_smoothing);
  field("loss_scaling", x.loss_scaling);
  field("reports_weight_decay", x.reports_weight_decay);
  field("stopping", x.stopping);
  field("fine_tunes", x.fine_tunes);
  field("dataset", x.dataset);
  field("dataset_size", x.dataset_size);
}

}  // namespace json_fields

Json recipe_to_json(const Recipe& recipe) { return json_fields::Writer::of(recipe); }

Recipe recipe_from_json(const Json& json) {
  Recipe recipe;
  json_fields::Reader::read(json, recipe);
  return recipe;
}

}  // namespace enginebench
