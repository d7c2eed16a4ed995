#include "runtime/training/imported/fitting.h"

#include "runtime/data/data_report.h"
#include "runtime/data/data_spec.h"
#include "runtime/training/imported/defaults.h"
#include "runtime/training/imported/label_scale.h"
#include "runtime/training/imported/opening.h"
#include "runtime/training/imported/pilot.h"
#include "runtime/training/imported/task.h"

namespace enginebench {
namespace {

void refuse_zoo_options(const ModelChoice& choice, const Model& model, bool is_pilot) {
  const auto refuse_if = [&](bool is_given, std::string_view flag) {
    if (is_given)
      throw bad_input("{} has the layers of its file; leave out --{}", model.name, flag);
  };
  refuse_if(choice.options.hidden.has_value(), "hidden");
  refuse_if(choice.options.drop_path > 0, "drop_path");
  refuse_if(choice.options.throttle_range && !is_pilot, "throttle_range");
}

// A table that the model knows has labels of one kind.
bool is_settled_by_model(const ModelSpec& spec, const DataOutline& data, const ImportedFit& fit) {
  return (data.kind == DataKind::table && !data.table) ||
         (!fit.trains && spec.recipe.objectives[0].is_scored && !fit.choice.loss);
}

Task task_for(const ModelSpec& spec, const DataOutline* data, const ImportedFit& fit) {
  if (data == nullptr) return task_without_labels(spec, fit.choice, fit.trains);
  if (data->kind == DataKind::shards && fit.choice.classes_from_data)
    throw bad_input(
        "the classes of TFRecords are not known before they are read; say how many there are with "
        "--num_classes=N");
  if (data->is_read_with_labels && !is_settled_by_model(spec, *data, fit))
    return task_for_labels(spec, *data, fit.choice, fit.weights, fit.trains);
  const bool holds_photos = data->kind == DataKind::photos || data->kind == DataKind::shards;
  const Shape output = without_axes_of_one(spec.model.output_shape(0));
  return task_without_labels(spec, fit.choice, holds_photos && output.size() == 1);
}

// Without training, the file's own weights get the numbers as they are.
void fit_table(ModelSpec& spec, const DataOutline& data, bool trains) {
  TableSchema schema = data.table.value();
  const Model& model = spec.model;
  if (model.input_names.size() > 1 || model.takes_integers(0) ||
      model.input_shape() != Shape{schema.width()})
    throw bad_input(
        "the table's columns make {}, and {} takes {}; {}", counted(schema.width(), "number"),
        model.name, batch_of(model.given_input_shape()),
        trains
            ? "leave out columns with --ignore_columns, or export a model for that many"
            : "keep only its inputs, in their order, and name a column of answers with --target");
  Recipe& recipe = spec.recipe;
  Objective& objective = recipe.objectives[0];
  for (TableColumn& column : schema.columns) {
    if (!trains) column = {column.name, column.categories};
  }
  recipe.preprocessing.table = std::move(schema);
  if (!objective.is_scored) return;
  if (objective.loss.kind == op::LossKind::squared_error) {
    if (trains) objective.scaling = data.target_scaling;
    return;
  }
  if (!data.is_read_with_labels) return;
  std::vector<std::string> numbers(DataSpec::of(spec).heads[0].classes());
  for (size_t i = 0; i < numbers.size(); ++i) numbers[i] = std::to_string(i);
  const auto covers = [&](const std::vector<std::string>& names) {
    return std::ranges::all_of(data.class_names, [&](const std::string& name) {
      return std::ranges::count(names, name) > 0;
    });
  };
  if (!covers(recipe.classes.names))
    recipe.classes = {covers(numbers) ? numbers : data.class_names};
}

bool is_classifier(const ModelSpec& spec, const ModelChoice& choice) {
  const Objective likely = task_without_labels(spec, choice, true).objective;
  return (likely.classifies() || likely.is_binary()) &&
         without_axes_of_one(spec.model.output_shape(0)).size() <= 1;
}

// Arrays are whole images. A classifier that is guessed to be ImageNet's gets its crop too.
void fit_view_of_photos(ModelSpec& spec, const DataOutline* data, const ImportedFit& fit) {
  Preprocessing& preprocessing = spec.recipe.preprocessing;
  if (fit.trains && data != nullptr && data->kind == DataKind::arrays)
    return show_whole_photos(preprocessing);
  const auto& source = spec.model.import_source;
  if (source && source->guesses_preprocessing && !preprocessing.channel_scaling.empty() &&
      is_classifier(spec, fit.choice))
    preprocessing.resizing = {Interpolation::bicubic, 0.875};
}

void tell_of(const Task& task, const Model& model, const ImportedFit& fit) {
  if (task.head && fit.weights == StartingWeights::random) {
    const std::string outputs = counted(task.head->units, "output");
    fit.note(task.head->adds_layer
                 ? fmt::format("a new last layer with {} is added to {}{}", outputs, model.name,
                               task.head->takes_mean ? ", on the mean of its features" : "")
                 : fmt::format("the last layer is new, with {}; the rest starts from {}", outputs,
                               model.name));
  }
  if (fit.trains && model.output_names.size() > 1 && !task.scores_every_output)
    fit.note(fmt::format("{} has {} outputs, and only the first, {}, is trained", model.name,
                         model.output_names.size(), model.output_names[0]));
}

}  // namespace

bool fit_imported_model(ModelSpec& spec, const DataOutline* data, const ImportedFit& fit) {
  const bool is_pilot =
      spec.recipe.preprocessing.takes_tubs || (data != nullptr && data->kind == DataKind::tubs);
  refuse_zoo_options(fit.choice, spec.model, is_pilot);
  import_with_sizes(spec, fit.choice, data, fit.note);
  if (is_pilot) {
    make_pilot(spec, fit.choice);
    return false;
  }
  const Task task = task_for(spec, data, fit);
  if (task.head && !fit.trains && fit.weights == StartingWeights::random)
    throw bad_input(
        "{} has no last layer for {}; leave out --num_classes, or fine-tune it with train",
        spec.model.name, counted(task.head->units, "class", "classes"));
  take_up(task, spec);
  fit_view_of_photos(spec, data, fit);
  if (data != nullptr && data->table) fit_table(spec, *data, fit.trains);
  // This marks a table's target as a number.
  Objective& objective = spec.recipe.objectives[0];
  if (spec.recipe.preprocessing.table && objective.loss.kind == op::LossKind::squared_error &&
      !objective.scaling)
    objective.scaling.emplace();
  tell_of(task, spec.model, fit);
  if (data != nullptr && data->labels)
    fit_label_scale(spec, *data->labels, task.head.has_value(), fit);
  return task.head.has_value();
}

}  // namespace enginebench
