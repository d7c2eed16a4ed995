#include "runtime/training/imported/fitting.h"

#include "runtime/data/data_report.h"
#include "runtime/data/data_spec.h"
#include "runtime/training/imported/opening.h"
#include "runtime/training/imported/task.h"

namespace enginebench {
namespace {

void refuse_zoo_options(const ModelChoice& choice, const Model& model) {
  const auto refuse_if = [&](bool is_given, std::string_view flag) {
    if (is_given)
      throw bad_input("{} has the layers of its file; leave out --{}", model.name, flag);
  };
  refuse_if(choice.options.hidden.has_value(), "hidden");
  refuse_if(choice.options.drop_path > 0, "drop_path");
  refuse_if(choice.options.throttle_range.has_value(), "throttle_range");
}

// Photos and tubs have labels of one kind, and so has a table that the model knows.
bool is_settled_by_model(const ModelSpec& spec, const DataOutline& data, const ImportedFit& fit) {
  return data.kind == DataKind::tubs || (data.kind == DataKind::table && !data.table) ||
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
  refuse_zoo_options(fit.choice, spec.model);
  import_with_sizes(spec, fit.choice, data, fit.note);
  const Task task = task_for(spec, data, fit);
  if (task.head && !fit.trains && fit.weights == StartingWeights::random)
    throw bad_input(
        "{} has no last layer for {}; leave out --num_classes, or fine-tune it with train",
        spec.model.name, counted(task.head->units, "class", "classes"));
  take_up(task, spec);
  if (data != nullptr && data->table) fit_table(spec, *data, fit.trains);
  // This marks a table's target as a number.
  Objective& objective = spec.recipe.objectives[0];
  if (spec.recipe.preprocessing.table && objective.loss.kind == op::LossKind::squared_error &&
      !objective.scaling)
    objective.scaling.emplace();
  tell_of(task, spec.model, fit);
  return task.head.has_value();
}

}  // namespace enginebench
