#include "runtime/onnx/patterns/masks.h"

#include <algorithm>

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
    if (causal && (shape_[2] != shape_[3] || sizes_[2] != shape_[2])) return false;
    const int64_t keys = shape_[3];
    for (int64_t row = 0; row < shape_[0] * sizes_[1] * sizes_[2]; ++row) {
      const int64_t example = row / (sizes_[1] * sizes_[2]);
      const int64_t seen = causal ? row % sizes_[2] + 1 : keys;
      const auto own = present.begin() + example * keys;
      if (std::find(own, own + seen, true) == own + seen) continue;
      const int64_t first = row % (sizes_[0] * sizes_[1] * sizes_[2]) * sizes_[3];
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

std::optional<MaskMeaning> meaning_of_probe(const Mask& mask, const Probe& probe,
                                            const Shape& shape) {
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
      const Origin* cast = made_by(probe.source, "is_not_zero");
      const Tensor& source =
          cast != nullptr && is_whole(cast->operands[0].type) ? cast->operands[0] : probe.source;
      return MaskMeaning{causal,
                         reshape(kept == 1 ? source : apply("equal", source, scalar(source, 0)),
                                 {shape[0], shape[3]})};
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<MaskMeaning> meaning_of(const Mask& mask, int64_t queries, int64_t keys) {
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

}  // namespace enginebench::onnx::importer
