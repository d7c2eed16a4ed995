#include "runtime/data/data_spec.h"

#include <fmt/format.h>

namespace enginebench {

Shape Head::label_shape() const {
  if (!classifies()) return shape;
  if (positions == 0) return {};
  return classes_first ? Shape(shape.begin() + 1, shape.end())
                       : Shape(shape.begin(), shape.end() - 1);
}

bool Head::is_mask() const {
  return has_classes() && without_axes_of_one(label_shape()).size() >= 2;
}

int32_t DataInput::usual_value(int64_t place) const {
  if (name == "position_ids" && !shape.empty()) return static_cast<int32_t>(place % shape.back());
  return is_mask() ? 1 : 0;
}

DataSpec DataSpec::of(const ModelSpec& spec) {
  const auto& [model, recipe] = spec;
  DataSpec data{.name = model.name,
                .input_shape = model.input_shape(),
                .heads = {},
                .preprocessing = recipe.preprocessing,
                .classes = recipe.classes,
                .takes_tokens = model.takes_tokens(),
                .is_imported = model.is_imported,
                .takes_channels_first = model.takes_channels_first};
  for (size_t i = 0; i < recipe.objectives.size(); ++i) {
    const auto [width, positions] = rows_of(spec, i);
    data.heads.push_back({recipe.objectives[i], width, positions, model.output_shape(i)});
  }
  for (size_t i = 0; i < model.input_names.size(); ++i)
    data.inputs.push_back({model.input_names[i], model.given_input_shape(i),
                           model.takes_integers(i) ? model.id_limit(i) : 0});
  return data;
}

bool DataSpec::takes_photos() const {
  return takes_images() && (input_shape[2] == 3 || input_shape[2] == 1) && !takes_tubs() &&
         input_count() == 1 && (inputs.empty() || inputs[0].limit == 0);
}

bool DataSpec::labels_tokens() const {
  const Head& head = heads.front();
  return takes_tokens && !head.classes_first && head.positions == input_shape[0];
}

size_t DataSpec::main_input() const {
  const auto found = std::ranges::find(inputs, false, &DataInput::may_be_absent);
  return found == inputs.end() ? 0 : found - inputs.begin();
}

std::string batch_of(const Shape& example) {
  std::string text = "[n";
  for (const int64_t extent : example) text += fmt::format(", {}", extent);
  return text + "]";
}

Shape without_axes_of_one(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

Shape example_in(const Shape& array) {
  return array.empty() ? array : Shape(array.begin() + 1, array.end());
}

}  // namespace enginebench
