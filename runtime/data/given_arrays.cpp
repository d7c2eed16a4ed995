#include "runtime/data/given_arrays.h"

#include "core/error.h"
#include "core/names.h"
#include "runtime/data/class_folders.h"
#include "runtime/data/data_report.h"
#include "runtime/files/escaping.h"

namespace enginebench {
namespace {

constexpr const char* kTokens = "input_ids";

[[noreturn]] void refuse_inputs(const std::string& cause, const DataSpec& model) {
  std::vector<std::string_view> names;
  names.reserve(model.inputs.size());
  for (const DataInput& input : model.inputs) names.push_back(input.name);
  throw bad_input("{}; give the arrays that {} takes ({})", cause, model.name, join(names));
}

}  // namespace

Part part_of_given(const GivenArrays& given, const DataSpec& model) {
  const bool is_alone = given.inputs.size() == 1 && given.inputs[0].first.empty();
  std::string main = model.inputs.at(model.main_input()).name;
  std::map<std::string, Array> inputs;
  for (size_t place = 0; place < given.inputs.size(); ++place) {
    const auto& [name, array] = given.inputs[place];
    if (name.empty() && place >= model.inputs.size())
      refuse_inputs(fmt::format("x has {} arrays", given.inputs.size()), model);
    inputs.emplace(is_alone ? main : name.empty() ? model.inputs[place].name : name, array);
  }
  // Until the data has chosen the model, that is a stand-in with another input.
  if (!inputs.contains(main) && inputs.contains(kTokens)) main = kTokens;
  if (!inputs.contains(main)) refuse_inputs("x has no " + main, model);

  LabelledArrays arrays{inputs.extract(main).mapped(), given.labels, std::move(inputs)};
  const Shape& shape = arrays.x.shape;
  Part part{arrays.x.origin, counted(shape.empty() ? 0 : shape[0], "example")};
  if (!given.labels) part.lacks_labels = part.origin + " comes without labels; give y too";
  part.class_names = given.class_names;
  part.preview = {shape, main == kTokens,
                  [labels = given.labels](const MemoryBudget& /*budget*/) { return labels; }};
  for (const auto& [name, array] : arrays.other_inputs)
    part.preview->other_shapes.emplace(name, array.shape);
  part.read_arrays = [arrays](const MemoryBudget& /*budget*/) { return arrays; };
  return part;
}

Array renumbered(const Array& labels, const std::vector<std::string>& own,
                 const ClassNames& model) {
  std::vector<double> numbers;
  for (const std::string& name : own) {
    const auto found = find_class(escaped(name), model.names);
    if (!found)
      throw bad_input("{} has the class '{}', which the model has not learnt; train on it too",
                      labels.origin, escaped(name));
    numbers.push_back(static_cast<double>(model.first + *found));
  }
  std::vector<double> values(labels.size());
  for (int64_t i = 0; i < labels.size(); ++i)
    values[i] = numbers.at(static_cast<size_t>(labels[i]));
  return array_of_doubles(labels.origin, labels.shape, values);
}

}  // namespace enginebench
