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
          {bytes.begin(), bytes.end()}};
}

template <typename T>
LabelledArrays part_of(const DataSpec& model, std::span<const T> x, std::span<const float> y) {
  const int64_t each = element_count(model.input_shape);
  const int64_t count = std::ssize(x) / each;
  if (count == 0 || count * each != std::ssize(x))
    throw bad_input(
        "x has {} values, and {} takes {} for each example; give one or more whole examples",
        x.size(), model.name, each);
  const int64_t labels = model.label_count();
  if (!y.empty() && std::ssize(y) != count * labels)
    throw bad_input("y has {} values, and x has {} examples; give {} for each", y.size(), count,
                    labels);
  Shape shape = model.input_shape;
  shape.insert(shape.begin(), count);
  LabelledArrays part{array_of("x", x, shape), {}};
  if (!y.empty()) part.y = array_of("y", y, {count, labels});
  return part;
}

}  // namespace

Dataset::Impl::Impl(LabelledArrays part, const DataSpec& model)
    : made_for(model),
      has_labels(part.y.has_value() || model.heads[0].predicts_next),
      examples(encode(std::move(part), model, has_labels, MemoryBudget()), model) {
  // Only training needs it. It is kept from now on, before threads share the examples.
  if (has_labels) examples.fingerprint();
}

const Examples& Dataset::Impl::examples_for(const ModelSpec& spec, bool needs_labels) const {
  const DataSpec model = DataSpec::of(spec);
  const auto alike = [](const Head& a, const Head& b) {
    return a.width == b.width && a.positions == b.positions && a.loss.kind == b.loss.kind;
  };
  if (made_for.input_shape != model.input_shape || made_for.token_inputs != model.token_inputs ||
      !std::ranges::equal(made_for.heads, model.heads, alike))
    throw bad_input("the Dataset is for a network with another input or output; make one for {}",
                    model.name);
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

int64_t Dataset::size() const { return impl_->examples.count(); }

}  // namespace enginebench
