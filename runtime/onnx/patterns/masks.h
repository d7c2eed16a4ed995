#pragma once

#include "runtime/onnx/tensors/builder.h"

// Exporters spell an attention's mask in many ways, so it is judged by its values and not its form.
namespace enginebench::onnx::importer {

// What is done to the scores before their softmax.
struct Mask {
  enum class Kind { added, keeps_where_true, keeps_where_false };

  Tensor tensor;
  Kind kind;
  Shape shape;       // of the scores there
  double fill = 0;   // of the scores that are not kept
  double scale = 1;  // by which they are multiplied afterwards
};

// Unset if it does anything but leave out later keys, or the same keys for all of an example.
std::optional<MaskMeaning> meaning_of(const Mask& mask, int64_t queries, int64_t keys);

// Whether a score that low has no share in a softmax. BERT's first masks were -10000.
inline bool hides_key(double score) { return score <= -1000; }

}  // namespace enginebench::onnx::importer
