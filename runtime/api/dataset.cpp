#include "core/error.h"
#include "runtime/api/internals.h"
#include "runtime/data/encoding.h"
#include "runtime/data/source.h"

namespace enginebench {
namespace {

template <typename T>
Array array_of(const std::string& name, std::span<const T> values, Shape shape) {
  const std::span bytes = std::as_bytes(values);
  MemoryBudget().require(std::ssize(bytes), "a copy of " + name);
  using enum ScalarType::Kind;
  return {name,
          std::move(shape),
          {std::is_floating_point_v<T> ? floating
           : std::is_signed_v<T>       ? signed_integer
                                       : unsigned_integer,
           sizeof(T)},
          Bytes(bytes)};
}

template <typename T>
Array examples_of(const std::string& name, std::span<const T> x, Shape shape,
                  const DataSpec& model) {
  const int64_t each = element_count(shape);
  const int64_t count = std::ssize(x) / each;
  if (count == 0 || count * each != std::ssize(x))
    throw bad_input(
        "{} has {} values, and {} takes {} for each example; give one or more whole examples", name,
        x.size(), model.name, each);
  shape.insert(shape.begin(), count);
  return array_of(name, x, shape);
}

void add_labels(std::span<const float> y, const DataSpec& model, LabelledArrays& part) {
  if (y.empty()) return;
  require_loss(model.heads[0], model.name);
  const int64_t count = part.x.shape[0];
  const int64_t labels = model.label_count();
  if (std::ssize(y) != count * labels)
    throw bad_input("y has {} values, and x has {} examples; give {} for each", y.size(), count,
                    labels);
  part.y = array_of("y", y, {count, labels});
}

template <typename T>
LabelledArrays part_of(const DataSpec& model, std::span<const T> x, std::span<const float> y) {
  LabelledArrays part{examples_of("x", x, model.inputs[model.main_input()].shape, model), {}};
  add_labels(y, model, part);
  return part;
}

}  // namespace

Dataset::Impl::Impl(LabelledArrays part, const DataSpec& model)
    : made_for(model),
      has_labels((part.y && model.heads[0].is_scored) || model.heads[0].predicts_next),
      examples(encode(std::move(part), model, has_labels, MemoryBudget()), model) {
  // Only training needs it. It is kept from now on, before threads share the examples.
  if (has_labels) examples.fingerprint();
}

const Examples& Dataset::Impl::examples_for(const ModelSpec& spec, bool needs_labels) const {
  const DataSpec model = DataSpec::of(spec);
  const auto alike = [](const Head& a, const Head& b) {
    return a.width == b.width && a.positions == b.positions && a.loss.kind == b.loss.kind &&
           a.is_scored == b.is_scored;
  };
  const auto same = [](const DataInput& a, const DataInput& b) {
    return a.shape == b.shape && a.limit == b.limit && (a.limit == 0 || a.name == b.name);
  };
  if (made_for.input_shape != model.input_shape ||
      !std::ranges::equal(made_for.inputs, model.inputs, same) ||
      !std::ranges::equal(made_for.heads, model.heads, alike))
    throw bad_input("the Dataset is for a network with another input or output; make one for {}",
                    model.name);
  if (needs_labels) require_loss(model.heads[0], model.name);
  if (needs_labels && !has_labels)
    throw bad_input("the Dataset has no labels, so it can only be predicted; give it y");
  return examples;
}

Dataset::Dataset(const Network& network, std::span<const float> x, std::span<const float> y) {
  const DataSpec model = DataSpec::of(network.impl_->finished());
  impl_ = std::make_shared<Impl>(part_of(model, x, y), model);
}

Dataset::Dataset(const Network& network, std::span<const uint8_t> x, std::span<const float> y) {
  const DataSpec model = DataSpec::of(network.impl_->finished());
  impl_ = std::make_shared<Impl>(part_of(model, x, y), model);
}

Dataset::Dataset(const Network& network, std::span<const int32_t> x, std::span<const float> y) {
  const DataSpec model = DataSpec::of(network.impl_->finished());
  impl_ = std::make_shared<Impl>(part_of(model, x, y), model);
}

Dataset::Dataset(const Network& network, const std::filesystem::path& path, Part part) {
  const DataSpec model = DataSpec::of(network.impl_->finished());
  DataReport unheard;
  const Source source(path, model, unheard);
  if (source.kind != DataKind::arrays)
    throw bad_input("{} holds {}, and a Dataset takes only arrays", path.string(),
                    source.holds_image_files() ? "image files" : "a table");
  const Subset subset = part == Part::test         ? Subset::test
                        : part == Part::validation ? Subset::validation
                                                   : Subset::train;
  const auto& parts = source.found.parts;
  if (!parts.contains(subset))
    throw bad_input("{} has no {} part; use Part::{}", path.string(), title_of(subset),
                    name_of(parts.begin()->first));
  impl_ = std::make_shared<Impl>(parts.at(subset).read_arrays(MemoryBudget()), model);
}

Dataset Dataset::of_inputs(const Network& network, const std::map<std::string, Values>& inputs,
                           std::span<const float> y) {
  const DataSpec model = DataSpec::of(network.impl_->finished());
  LabelledArrays part;
  for (const auto& [name, values] : inputs) {
    const auto input = std::ranges::find(model.inputs, name, &DataInput::name);
    if (input == model.inputs.end())
      throw bad_input("{} has no input called {}; Network::inputs lists them", model.name, name);
    part.other_inputs[name] = std::visit(
        [&](auto each) { return examples_of(input->name, each, input->shape, model); }, values);
  }
  const std::string& main = model.inputs[model.main_input()].name;
  if (!inputs.contains(main))
    throw bad_input("{} takes an input called {}; give its examples too", model.name, main);
  part.x = std::move(part.other_inputs.extract(main).mapped());
  add_labels(y, model, part);
  Dataset data;
  data.impl_ = std::make_shared<Impl>(std::move(part), model);
  return data;
}

int64_t Dataset::size() const { return impl_->examples.count(); }

}  // namespace enginebench
