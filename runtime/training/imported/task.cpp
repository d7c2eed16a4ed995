#include "runtime/training/imported/task.h"

#include "core/graph/op_traits.h"
#include "models/endings.h"
#include "models/heads.h"
#include "runtime/data/class_folders.h"
#include "runtime/data/data_report.h"
#include "runtime/data/data_spec.h"
#include "runtime/data/label_survey.h"
#include "runtime/data/tables/cell_values.h"

namespace enginebench {
namespace {

using enum op::LossKind;

// The first output, as rows of units at some positions.
struct Output {
  // `labels` is the shape of one example's, if there are any.
  explicit Output(const Model& model, const std::optional<Shape>& labels = {})
      : shape(model.output_shape(0)),
        activation(final_activation(model.graph, model.graph.outputs()[0])) {
    if (shape.empty()) shape = {1};
    const auto positions_if = [&](bool first) {
      return without_axes_of_one(first ? Shape(shape.begin() + 1, shape.end())
                                       : Shape(shape.begin(), shape.end() - 1));
    };
    const bool labels_tell = (labels == positions_if(true)) != (labels == positions_if(false));
    classes_first = has_classes_first(model).value_or(labels_tell ? labels == positions_if(true)
                                                                  : has_channels_first(model));
    units = classes_first ? shape.front() : shape.back();
    positions = positions_if(classes_first);
  }

  Shape shape;
  FinalActivation activation;
  bool classes_first = false;
  int64_t units = 1;
  Shape positions;  // without axes of size 1
};

bool gives_vocabulary(const ModelSpec& spec) {
  const Model& model = spec.model;
  if (!model.takes_tokens()) return false;
  const int64_t vocabulary = model.id_limit(DataSpec::of(spec).main_input());
  return model.output_shape(0) == Shape{model.input_shape()[0], vocabulary};
}

bool is_causal_language_model(const ModelSpec& spec) {
  return spec.recipe.objectives[0].predicts_next ||
         (gives_vocabulary(spec) &&
          std::ranges::any_of(spec.model.graph.nodes(), [](const Node& node) {
            const auto* attention = std::get_if<op::Attention>(&node.op);
            return attention != nullptr && attention->causal;
          }));
}

HeadChange head_for(const Model& model, const Output& output, int64_t units, op::LossKind loss,
                    bool takes_mean) {
  return {.units = units,
          .adds_layer = takes_mean || !find_last_layer(model),
          .takes_mean = takes_mean,
          .classes_first = output.classes_first,
          .keeps_activation = is_over_classes(output.activation) ? loss == cross_entropy
                                                                 : loss == binary_cross_entropy};
}

Task task_with(const ModelSpec& spec, const Output& output, op::LossKind loss,
               const std::optional<HeadChange>& head) {
  const bool classifies = loss == cross_entropy;
  Objective objective{
      .loss = {loss},
      .predicts_next = classifies && !head && is_causal_language_model(spec),
      .classes_first = classifies && output.classes_first && !(head && head->takes_mean)};
  if (loss == squared_error && !head) objective.scaling = spec.recipe.objectives[0].scaling;
  return {objective, false, head};
}

// Those of photos and tables too.
LabelOutline labels_in(const DataOutline& data) {
  if (data.labels) return *data.labels;
  return {.are_class_numbers = !data.labels_are_measures,
          .are_binary = data.classes == 1 || data.classes == 2,
          .are_one_hot = false,
          .classes = data.classes,
          .classes_seen = data.classes};
}

// Without axes of size 1. Sequences are padded, and a mask may come as one row.
Shape shape_of(const LabelOutline& labels, const ModelSpec& spec, const DataOutline& data) {
  const Model& model = spec.model;
  Shape shape = without_axes_of_one(labels.shape);
  const Output output(model);
  const auto is_like_labels = [&](const auto& input) { return input.second == labels.shape; };
  if (model.takes_tokens() && output.positions == model.input_shape() &&
      std::ranges::any_of(data.input_shapes, is_like_labels))
    return output.positions;
  for (const Shape& each : {without_axes_of_one(output.shape), output.positions}) {
    if (shape == Shape{element_count(each)}) return each;
  }
  return shape;
}

class TaskFinder {
 public:
  TaskFinder(const ModelSpec& spec, const DataOutline& data, const ModelChoice& choice,
             StartingWeights weights, bool may_change_head)
      : spec_(spec),
        data_(data),
        choice_(choice),
        weights_(weights),
        may_change_head_(may_change_head),
        labels_(labels_in(data)),
        shape_(shape_of(labels_, spec, data)),
        output_(spec.model, shape_) {}

  Task find() const {
    if (shape_ == output_.positions) return for_one_label_each(false);
    if (shape_ == without_axes_of_one(output_.shape)) return for_rows(output_.units, false);
    if (const std::optional<Task> task = for_every_output()) return *task;
    if (shape_.empty()) return for_one_label_each(true);
    if (shape_.size() == 1) return for_rows(shape_[0], !output_.positions.empty());
    Shape others = shape_;
    const auto axis = output_.classes_first ? others.begin() : others.end() - 1;
    const int64_t units = *axis;
    others.erase(axis);
    // If they fit in no way, reading them will say so.
    return others == output_.positions ? for_rows(units, false) : for_one_label_each(false, false);
  }

 private:
  bool favours_binary() const {
    return output_.activation == FinalActivation::sigmoid || spec_.recipe.objectives[0].is_binary();
  }

  bool has_unknown_names() const {
    return std::ranges::any_of(data_.class_names, [&](const std::string& name) {
      return !find_class(name, spec_.recipe.classes.names);
    });
  }

  bool labels_are_numbers() const {
    const auto is_number = [](const std::string& name) {
      return number_in(name, DecimalMark::point).has_value();
    };
    return data_.labels ||
           (data_.kind == DataKind::table && std::ranges::all_of(data_.class_names, is_number));
  }

  bool labels_are_classes(bool takes_mean) const {
    if (choice_.loss) return choice_.loss != squared_error;
    if (!labels_.are_class_numbers) return false;
    if (choice_.options.classes) return choice_.options.classes > 1 || labels_.are_binary;
    if (choice_.classes_from_data || labels_.are_binary || !labels_are_numbers()) return true;
    if (output_.units > 1 || takes_mean)
      return labels_.classes <= std::max(output_.units, kMostUsualClasses);
    return may_change_head_ && !output_.positions.empty() && !labels_.are_floats &&
           labels_.classes <= kMostUsualClassesOfPixels;
  }

  // Whether the data's classes are those of the output, even if some have no example.
  bool has_these_classes() const {
    const int64_t classes = labels_.classes;
    const int64_t units = output_.units;
    if (classes == 0 || classes == units) return true;
    if (classes > units || choice_.classes_from_data) return false;
    if (!data_.class_names.empty()) return !has_unknown_names();
    return weights_ == StartingWeights::checkpoint || 3 * classes > 2 * units ||
           2 * labels_.classes_seen <= classes ||
           (gives_vocabulary(spec_) && classes > std::min(kMostUsualClasses, units / 2));
  }

  // An image editor saves three classes as 0, 128 and 255, for example.
  void refuse_grey_mask() const {
    if (shape_.empty() || spec_.model.takes_tokens() || choice_.options.classes ||
        choice_.classes_from_data || labels_.classes <= output_.units ||
        2 * labels_.classes_seen >= labels_.classes)
      return;
    throw bad_input(
        "the masks use only {} of the numbers from 0 to {}, and {} has {}; number the classes 0, "
        "1, 2 and so on, with 255 only for pixels without a label, or give --num_classes",
        labels_.classes_seen, labels_.classes - 1, spec_.model.name,
        counted(output_.units, "class", "classes"));
  }

  int64_t units_for_classes(bool takes_mean) const {
    const bool is_one_logit =
        (output_.units == 1 && !takes_mean && choice_.loss != cross_entropy) ||
        (choice_.loss == binary_cross_entropy && output_.units != 2);
    if (is_one_logit && (labels_.are_binary || !labels_.are_class_numbers)) return 1;
    return !takes_mean && has_these_classes() ? output_.units
                                              : std::max<int64_t>(labels_.classes, 2);
  }

  // For each position, or with `takes_mean` for each example.
  Task for_one_label_each(bool takes_mean, bool may_fit = true) const {
    const bool are_classes = labels_are_classes(takes_mean);
    if (are_classes && may_fit && choice_.loss != binary_cross_entropy) refuse_grey_mask();
    const int64_t wanted = !may_fit || !may_change_head_ ? output_.units
                           : are_classes                 ? units_for_classes(takes_mean)
                                                         : 1;
    const int64_t units = choice_.options.classes.value_or(wanted);
    const bool is_binary = units == 1 || (favours_binary() && shape_.empty());
    return task(!are_classes ? squared_error
                : is_binary  ? binary_cross_entropy
                             : cross_entropy,
                units, takes_mean);
  }

  // The labels have a value for each unit.
  Task for_rows(int64_t units, bool takes_mean) const {
    const bool are_classes = is_over_classes(output_.activation)
                                 ? labels_.are_one_hot || shape_.size() > 1
                                 : labels_.are_one_hot && shape_.size() == 1 && !favours_binary();
    return task(!labels_.are_binary ? squared_error
                : are_classes       ? cross_entropy
                                    : binary_cross_entropy,
                choice_.options.classes.value_or(may_change_head_ ? units : output_.units),
                takes_mean);
  }

  std::optional<Task> for_every_output() const {
    const Model& model = spec_.model;
    const int64_t outputs = std::ssize(model.output_names);
    if (outputs < 2 || choice_.options.classes) return std::nullopt;
    if (shape_ == Shape{model.total_output_width()})
      return Task{
          {{choice_.loss.value_or(labels_.are_binary ? binary_cross_entropy : squared_error)}},
          true};
    if (shape_ == Shape{outputs} && labels_.are_class_numbers &&
        choice_.loss.value_or(cross_entropy) == cross_entropy)
      return Task{{{cross_entropy}}, true};
    return std::nullopt;
  }

  Task task(op::LossKind suitable, int64_t units, bool takes_mean) const {
    if (takes_mean && !may_change_head_ && !choice_.options.classes)
      throw bad_input(
          "{} gives {}, and there is a label for each example; train it first, which adds a layer "
          "for those",
          spec_.model.name, batch_of(output_.shape));
    const bool has_other_names =
        may_change_head_ && !spec_.recipe.classes.names.empty() && has_unknown_names();
    const bool keeps_head = units == output_.units && !takes_mean && !has_other_names;
    const Objective& before = spec_.recipe.objectives[0];
    const bool stays_regression = keeps_head && before.is_scored && data_.labels &&
                                  before.loss.kind == squared_error &&
                                  shape_ == without_axes_of_one(output_.shape);
    const op::LossKind loss = choice_.loss.value_or(stays_regression ? squared_error : suitable);
    if (keeps_head) return task_with(spec_, output_, loss, {});
    return task_with(spec_, output_, loss, head_for(spec_.model, output_, units, loss, takes_mean));
  }

  const ModelSpec& spec_;
  const DataOutline& data_;
  const ModelChoice& choice_;
  StartingWeights weights_;
  bool may_change_head_;
  LabelOutline labels_;
  Shape shape_;
  Output output_;
};

// By the output alone, which is to have that many units.
op::LossKind likely_loss(const ModelSpec& spec, const Output& output, int64_t units) {
  if (output.activation == FinalActivation::sigmoid) return binary_cross_entropy;
  if (units == 1) return output.positions.empty() ? squared_error : binary_cross_entropy;
  const bool gives_classes = is_over_classes(output.activation)
                                 ? has_classes_first(spec.model).has_value()
                                 : units != output.units || output.positions.empty() ||
                                       find_last_layer(spec.model) || gives_vocabulary(spec);
  return gives_classes ? cross_entropy : squared_error;
}

}  // namespace

Task task_for_labels(const ModelSpec& spec, const DataOutline& data, const ModelChoice& choice,
                     StartingWeights weights, bool may_change_head) {
  // It needs none, or reading will say that they are missing.
  if (data.kind == DataKind::arrays && !data.labels) return task_without_labels(spec, choice, true);
  return TaskFinder(spec, data, choice, weights, may_change_head).find();
}

Task task_without_labels(const ModelSpec& spec, const ModelChoice& choice, bool guesses) {
  const Output output(spec.model);
  const std::vector<Objective>& before = spec.recipe.objectives;
  const int64_t units = choice.options.classes.value_or(output.units);
  const op::LossKind loss = choice.loss.value_or(likely_loss(spec, output, units));
  if (units != output.units) return task_with_classes(spec, units, loss);
  if (before[0].is_scored && choice.loss.value_or(before[0].loss.kind) == before[0].loss.kind)
    return {before[0], before.back().is_scored};
  if (!choice.loss && !guesses) return {};
  return task_with(spec, output, loss, {});
}

Task task_with_classes(const ModelSpec& spec, int64_t units, op::LossKind loss) {
  const Output output(spec.model);
  const bool takes_mean = !output.positions.empty() && !find_last_layer(spec.model);
  return task_with(spec, output, loss, head_for(spec.model, output, units, loss, takes_mean));
}

void take_up(const Task& task, ModelSpec& spec) {
  Recipe& recipe = spec.recipe;
  const Objective& objective = task.objective;
  if (task.head) change_head(spec.model, *task.head);
  const bool is_regression = objective.is_scored && objective.loss.kind == squared_error;
  if (task.head || is_regression) recipe.classes = {};
  const bool was_so = task.scores_every_output && recipe.objectives.back().is_scored &&
                      recipe.objectives.back().loss.kind == objective.loss.kind;
  if (was_so) return;  // each may have settings of its own
  recipe.objectives.assign(spec.model.output_names.size(),
                           task.scores_every_output ? objective : Objective::none());
  recipe.objectives[0] = objective;
}

}  // namespace enginebench
