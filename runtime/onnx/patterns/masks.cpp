#include "runtime/onnx/patterns/masks.h"

#include <algorithm>

#include "core/graph/op_traits.h"
#include "runtime/onnx/tensors/algebra.h"
#include "runtime/onnx/tensors/builder.h"

namespace enginebench::onnx::importer {
namespace {

// A constant mask, as [batch, heads, queries, keys].
class MaskTable {
 public:
  MaskTable(const Mask& mask, const Tensor& values, const Shape& shape)
      : mask_(mask), shape_(shape) {
    const Tensor stored = without_repeats(compacted(reshape(expand(values, mask.shape), shape)));
    sizes_ = stored.shape();
    numbers_ = numbers_of(stored);
    values.builder->spend(element_count({shape[0], sizes_[1], sizes_[2], shape[3]}) / 8);
  }

  // A query that would see no key is padding itself, and may get any result.
  bool matches(bool causal, const std::vector<bool>& present) const {
    if (causal && shape_[2] != shape_[3]) return false;
    const int64_t keys = shape_[3];
    // A causal mask's rows are alike too, if only the first key is present.
    const int64_t queries = causal ? shape_[2] : sizes_[2];
    for (int64_t row = 0; row < shape_[0] * sizes_[1] * queries; ++row) {
      const int64_t example = row / (sizes_[1] * queries);
      const int64_t seen = causal ? row % queries + 1 : keys;
      const auto own = present.begin() + example * keys;
      if (std::find(own, own + seen, true) == own + seen) continue;
      const int64_t first =
          (row / queries % (sizes_[0] * sizes_[1]) * sizes_[2] + row % sizes_[2]) * sizes_[3];
      for (int64_t key = 0; key < keys; ++key) {
        if (!says(numbers_[first + key % sizes_[3]], key < seen && own[key])) return false;
      }
    }
    return true;
  }

 private:
  bool says(double number, bool is_seen) const {
    if (mask_.kind == Mask::Kind::added)
      return is_seen ? number == 0 : hides_key(number * mask_.scale);
    return (number != 0) == (is_seen == (mask_.kind == Mask::Kind::keeps_where_true));
  }

  const Mask& mask_;
  Shape shape_;
  Shape sizes_;  // with a 1 where nothing changes
  std::vector<double> numbers_;
};

// An attention tests its integers against 0 itself, so it needs no cast to booleans.
Tensor before_cast(Tensor x) {
  const Builder& builder = *x.builder;
  const Node* node = builder.producer(x.value);
  for (int test = 0; test < 2; ++test) {
    const Node* other = node != nullptr && computes(node->op, "equal")
                            ? builder.producer(node->inputs[1])
                            : nullptr;
    const auto* zero = other != nullptr ? std::get_if<op::Constant>(&other->op) : nullptr;
    if (zero == nullptr || zero->value != 0) return x;
    node = builder.producer(node->inputs[0]);
  }
  if (node != nullptr && is_one_of<op::ToFloat>(node->op)) x.value = node->outputs[0];
  return x;
}

std::optional<MaskMeaning> meaning_of_probe(const Mask& mask, const Probe& probe,
                                            const Shape& shape) {
  // A source that holds weights, and not only 0 and 1, shows in biases that are of a middle size.
  const auto is_middling = [&](double bias) {
    return bias != 0 && !hides_key(-std::abs(bias * mask.scale));
  };
  if (mask.kind == Mask::Kind::added &&
      std::ranges::any_of(probe.results[2].numbers->values, is_middling))
    return std::nullopt;
  const std::array tables{MaskTable(mask, probe.results[0], shape),
                          MaskTable(mask, probe.results[1], shape)};
  for (const double kept : {1, 0}) {
    for (const bool causal : {false, true}) {
      const auto holds = [&](size_t i) {
        std::vector<bool> present;
        for (const double number : probe.patterns[i]) present.push_back(number == kept);
        return tables[i].matches(causal, present);
      };
      if (!holds(0) || !holds(1)) continue;
      const Tensor& source = probe.source;
      return MaskMeaning{causal, reshape(kept == 1 ? before_cast(source)
                                                   : apply("equal", source, scalar(source, 0)),
                                         {shape[0], shape[3]})};
    }
  }
  return std::nullopt;
}

std::optional<MaskMeaning> judged(const Mask& mask, int64_t queries, int64_t keys) {
  Builder& builder = *mask.tensor.builder;
  const int64_t batch = builder.file_batch();
  const int64_t matrices = element_count(mask.shape) / (queries * keys);
  if (matrices % batch != 0) return std::nullopt;
  const Shape shape{batch, matrices / batch, queries, keys};
  if (!mask.tensor.is_constant()) {
    const auto probe = builder.probe ? builder.probe(mask.tensor, batch * keys) : std::nullopt;
    return probe ? meaning_of_probe(mask, *probe, shape) : std::nullopt;
  }
  const MaskTable table(mask, mask.tensor, shape);
  for (const bool causal : {false, true}) {
    if (table.matches(causal, std::vector(batch * keys, true))) return MaskMeaning{causal};
  }
  return std::nullopt;
}

// Each layer may turn the same booleans into numbers to add.
Mask as_booleans(const Mask& mask) {
  const Origin* choice = made_by(mask.tensor, "where");
  if (mask.kind != Mask::Kind::added || choice == nullptr ||
      uniform_number(choice->operands[1]) != 0.0)
    return mask;
  const std::optional<double> fill = uniform_number(choice->operands[2]);
  return fill ? Mask{choice->operands[0], Mask::Kind::keeps_where_true, mask.shape, *fill,
                     mask.scale}
              : mask;
}

}  // namespace

std::optional<MaskMeaning> meaning_of(const Mask& mask, int64_t queries, int64_t keys) {
  const Mask plain = as_booleans(mask);
  if (plain.kind != Mask::Kind::added && !hides_key(plain.fill * plain.scale)) return std::nullopt;
  if (plain.tensor.name.empty()) return judged(plain, queries, keys);
  const std::string key =
      fmt::format("{} {} {} {} {}", plain.tensor.name, static_cast<int>(plain.kind),
                  to_string(plain.shape), plain.scale, keys);
  const auto [place, is_new] = plain.tensor.builder->known_masks.try_emplace(key);
  if (is_new) place->second = judged(plain, queries, keys);
  return place->second;
}

}  // namespace enginebench::onnx::importer
