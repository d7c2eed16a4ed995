#include "runtime/onnx/patterns/attention.h"

#include <algorithm>

#include "core/graph/op_traits.h"
#include "runtime/onnx/patterns/masks.h"
#include "runtime/onnx/tensors/algebra.h"
#include "runtime/onnx/tensors/builder.h"
#include "runtime/onnx/tensors/frame.h"

namespace enginebench::onnx::importer {
namespace {

struct Scores {
  const Origin* product;  // of the queries and the transposed keys
  Shape shape;            // of that
  double scale = 1;
  std::vector<Mask> masks = {};
};

// Looks back through scales, masks and reshapes, but only so many.
std::optional<Scores> find_scores(const Tensor& y, int depth) {
  if (y.origin == nullptr || depth == 0) return std::nullopt;
  const auto& [operation, operands, constant, axes] = *y.origin;
  const auto masked = [&, &operands = operands](size_t scores, size_t mask, Mask::Kind kind) {
    std::optional<Scores> found = operands[scores].shape() == y.shape()
                                      ? find_scores(operands[scores], depth - 1)
                                      : std::nullopt;
    if (found) found->masks.push_back({operands[mask], kind, y.shape()});
    return found;
  };
  if (operation == "matmul") return Scores{y.origin, y.shape()};
  if (operation == "add") {
    const std::optional<Scores> found = masked(0, 1, Mask::Kind::added);
    return found ? found : masked(1, 0, Mask::Kind::added);
  }
  if (operation == "where") {
    for (const size_t kept : {1, 2}) {
      const std::optional<double> fill = uniform_number(operands[3 - kept]);
      std::optional<Scores> found =
          fill ? masked(kept, 0,
                        kept == 1 ? Mask::Kind::keeps_where_true : Mask::Kind::keeps_where_false)
               : std::nullopt;
      if (!found) continue;
      found->masks.back().fill = fill.value_or(0);
      return found;
    }
  }
  if (operation != "reshape" && operation != "scale" && operation != "divide") return std::nullopt;
  std::optional<Scores> found = find_scores(operands[0], depth - 1);
  if (!found || operation == "reshape") return found;
  // Any other divisor than a number makes it infinite, and so unusable.
  const double factor =
      operation == "scale" ? constant : 1 / uniform_number(operands[1]).value_or(0);
  found->scale *= factor;
  for (Mask& mask : found->masks) mask.scale *= factor;
  return found;
}

// PyTorch turns the NaN of a query that sees no key into zeros, as the engine does.
bool only_replaces_nan(const Origin& choice) {
  const Origin* test = made_by(choice.operands[0], "is_nan");
  return test != nullptr && test->operands[0].is_same(choice.operands[2]) &&
         uniform_number(choice.operands[1]) == 0.0;
}

// The softmax that makes them, if there is one. It also finds the rate of their dropout.
const Origin* find_softmax(const Tensor& probabilities, float& rate) {
  for (const Origin* step = probabilities.origin; step != nullptr;) {
    if (step->operation == "softmax") return step;
    if (step->operation == "where" && only_replaces_nan(*step)) {
      step = step->operands[2].origin;
    } else if (step->operation == "reshape" || (step->operation == "dropout" && rate == 0)) {
      rate += static_cast<float>(step->constant);
      step = step->operands[0].origin;
    } else {
      break;
    }
  }
  return nullptr;
}

// Exporters also scale the queries or the keys, before or after they split the heads.
Tensor unscaled(Tensor x, double& scale) {
  for (const Node* node = x.builder->producer(x.value);
       node != nullptr && computes(node->op, "scale"); node = x.builder->producer(x.value)) {
    scale *= std::get<op::Elementwise>(node->op).constant;
    x.value = node->inputs[0];
  }
  return x;
}

// The value that has all three side by side, if they are its thirds.
std::optional<Value> packed_source(Builder& builder, const std::vector<Value>& operands) {
  const Shape shape = builder.shape(operands[0]);
  std::optional<Value> source;
  for (int64_t i = 0; i < 3; ++i) {
    const Node* node = builder.producer(operands[i]);
    if (node != nullptr && is_one_of<op::Reshape>(node->op))
      node = builder.producer(node->inputs[0]);
    const auto* slice = node != nullptr ? std::get_if<op::Slice>(&node->op) : nullptr;
    if (slice == nullptr || slice->first != i * shape[2] || slice->count != shape[2] ||
        builder.shape(node->inputs[0]).back() != 3 * shape[2] ||
        builder.shape(operands[i]) != shape || source.value_or(node->inputs[0]) != node->inputs[0])
      return std::nullopt;
    source = node->inputs[0];
  }
  return builder.reshape(source.value(), {shape[0], shape[1], 3 * shape[2]});
}

// The frame has queries, keys and values, each as [..., tokens, width of a head].
Tensor add_attention(const Frame& frame, op::Attention attention,
                     const std::optional<Tensor>& keys) {
  Builder& builder = *frame[0].builder;
  const int64_t axes = std::ssize(frame.outer());
  // The heads are the axes that lie inside a token.
  const int64_t place = keys ? 0 : frame.axes_before_own(frame.leader());
  const int64_t rows = product_of(frame.outer(), 0, place);
  attention.heads = product_of(frame.outer(), place, axes);
  attention.dropout.stream = builder.new_dropout_stream();

  std::vector<Value> inputs;
  for (const size_t i : {0, 1, 2})
    inputs.push_back(
        arrange_batched(move_axis(frame[i], axes, place),
                        {rows, frame[i].size(axes), attention.heads * frame[i].size(axes + 1)}));
  if (const auto packed = packed_source(builder, inputs)) {
    inputs = {*packed};
    attention.packed = true;
  }
  if (keys) {
    const Frame mask({*keys}, 1);
    inputs.push_back(builder.to_integers(arrange_batched(mask[0], {1, keys->size(1)})));
    attention.masked = true;
  }
  const Shape shape = move_axis(frame[0], axes, place).shape();
  return frame.result(move_axis(frame.view(builder.add(attention, inputs), shape), place, axes));
}

}  // namespace

std::optional<Tensor> recognise_attention(const Tensor& probabilities, const Tensor& values) {
  constexpr int kMostSteps = 8;
  op::Attention attention;
  const Origin* softmax = find_softmax(probabilities, attention.dropout.rate);
  if (softmax == nullptr || !probabilities.is_batched) return std::nullopt;
  const Shape shape = probabilities.shape();
  const Shape outer(shape.begin(), shape.end() - 2);
  const int64_t query_count = shape[outer.size()];
  const int64_t key_count = shape.back();
  const Tensor& logits = softmax->operands[0];
  std::optional<Scores> scores = find_scores(logits, kMostSteps);
  if (!scores || softmax->axes[0] != logits.rank() - 1 || logits.shape().back() != key_count ||
      !std::equal(shape.end() - 2, shape.end(), scores->shape.end() - 2))
    return std::nullopt;

  const Tensor queries = unscaled(scores->product->operands[0], scores->scale);
  const Tensor keys = unscaled(move_axis(scores->product->operands[1], -1, -2), scores->scale);
  const int64_t width = queries.shape().back();
  const Shape values_shape = joined(outer, {key_count, width});
  attention.scale = static_cast<float>(scores->scale);
  if (values.shape().back() != width || !std::isnormal(attention.scale) || attention.scale < 0 ||
      broadcast_shape(values.shape(), values_shape) != values_shape)
    return std::nullopt;

  std::optional<Tensor> present_keys;
  for (const Mask& mask : scores->masks) {
    const std::optional<MaskMeaning> meaning = meaning_of(mask, query_count, key_count);
    if (!meaning || (meaning->keys && present_keys)) return std::nullopt;
    attention.causal |= meaning->causal;
    if (meaning->keys) present_keys = meaning->keys;
  }
  const auto with_outer_axes = [&](const Tensor& x, int64_t tokens) {
    const Shape own{tokens, width};
    return reshape(expand(x, joined({scores->shape.begin(), scores->shape.end() - 2}, own)),
                   joined(outer, own));
  };
  const Frame frame(
      {with_outer_axes(queries, query_count), with_outer_axes(keys, key_count), values}, 2);
  return frame.is_batched() ? std::optional(add_attention(frame, attention, present_keys))
                            : std::nullopt;
}

}  // namespace enginebench::onnx::importer
