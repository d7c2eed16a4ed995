// Attention and RotaryEmbedding of opset 23. They are spelt out, and then recognised like any
// other.
#include <algorithm>

#include "runtime/onnx/operators/call.h"

namespace enginebench::onnx::importer {
namespace {

// [batch, tokens, width] or [batch, heads, tokens, size] as the second.
Tensor with_heads(const Call& call, size_t input, const std::string& attribute) {
  const Tensor& x = call[input];
  if (x.rank() == 4) return x;
  const int64_t heads = call.integer(attribute, 0);
  if (x.rank() != 3 || heads < 1) throw bad_input("it needs 4 axes, or 3 and {}", attribute);
  return transpose(reshape(x, {x.size(0), x.size(1), heads, x.size(2) / heads}), {0, 2, 1, 3});
}

Tensor shaped_like(const Tensor& y, const Tensor& x) {
  if (x.rank() == 4) return y;
  return reshape(transpose(y, {0, 2, 1, 3}), {y.size(0), y.size(2), y.size(1) * y.size(3)});
}

// Several heads of the queries share each of these.
Tensor repeated_heads(const Tensor& x, int64_t heads) {
  const Shape shape = x.shape();
  const Tensor once = reshape(x, {shape[0], shape[1], 1, shape[2], shape[3]});
  const int64_t each = heads / std::max<int64_t>(shape[1], 1);
  return reshape(expand(once, {shape[0], shape[1], each, shape[2], shape[3]}),
                 {shape[0], heads, shape[2], shape[3]});
}

// The queries are the last tokens, after `past` others.
Tensor earlier_keys(const Call& call, int64_t queries, int64_t keys, int64_t past) {
  std::vector<double> seen(call.builder.spend(element_count({queries, keys})));
  for (int64_t i = 0; i < std::ssize(seen); ++i) seen[i] = i % keys <= i / keys + past ? 1 : 0;
  return call.constant({queries, keys}, std::move(seen), DataType::boolean);
}

Sequence attention_node(const Call& call) {
  if (call.has(6)) throw bad_input("nonpad_kv_seqlen is not supported");
  const Tensor queries = with_heads(call, 0, "q_num_heads");
  const auto with_past = [&](size_t input, size_t past) {
    const Tensor x = with_heads(call, input, "kv_num_heads");
    return call.has(past) ? concat({call[past], x}, 2) : x;
  };
  const Tensor keys = with_past(1, 4);
  const Tensor values = with_past(2, 5);
  const int64_t heads = queries.size(1);

  const double scale = call.number("scale", 1 / std::sqrt(static_cast<double>(queries.size(3))));
  Tensor scores = matmul(queries, move_axis(repeated_heads(keys, heads), -1, -2)) * scale;
  Sequence stages{scores};
  if (const double cap = call.number("softcap", 0); cap != 0)
    scores = apply("tanh", scores * (1 / cap)) * cap;
  stages.push_back(scores);
  const Tensor hidden = scalar(scores, -HUGE_VAL);
  if (call.has(3))
    scores = call[3].type == DataType::boolean ? where(call[3], scores, hidden) : scores + call[3];
  if (call.flag("is_causal")) {
    const int64_t past = call.has(4) ? call[4].size(2) : 0;
    scores = where(earlier_keys(call, queries.size(2), keys.size(2), past), scores, hidden);
  }
  stages.push_back(scores);
  stages.push_back(softmax(scores, scores.axis(-1)));
  return {shaped_like(matmul(stages.back(), repeated_heads(values, heads)), call[0]), keys, values,
          stages[std::clamp<int64_t>(call.integer("qk_matmul_output_mode", 0), 0, 3)]};
}

Tensor rotary_embedding(const Call& call) {
  const Tensor x = with_heads(call, 0, "num_heads");
  const int64_t given = call.integer("rotary_embedding_dim", 0);
  const int64_t half = (given == 0 ? x.size(3) : given) / 2;
  if (half < 1 || 2 * half > x.size(3)) throw bad_input("it rotates more than a head has");
  const auto table = [&](size_t input) {
    const Tensor rows =
        call.has(3) ? gather(call[input], call[input].axis(0), call[3]) : call[input];
    return move_axis(reshape(rows, joined(rows.shape(), {1})), -1, 1);
  };
  const Tensor cosines = table(1);
  const Tensor sines = table(2);
  const bool is_interleaved = call.flag("interleaved");
  const Tensor a = slice(x, 3, 0, half, is_interleaved ? 2 : 1);
  const Tensor b = slice(x, 3, is_interleaved ? 1 : half, half, is_interleaved ? 2 : 1);
  Sequence parts{a * cosines - b * sines, a * sines + b * cosines};
  if (is_interleaved) {
    for (Tensor& part : parts) part = reshape(part, joined(a.shape(), {1}));
    parts = {reshape(concat(parts, 4), {x.size(0), x.size(1), x.size(2), 2 * half})};
  }
  parts.push_back(slice(x, 3, 2 * half, x.size(3) - 2 * half));
  return shaped_like(concat(parts, 3), call[0]);
}

}  // namespace

Operators attention_operators() {
  return {{"Attention", attention_node}, {"RotaryEmbedding", rotary_embedding}};
}

}  // namespace enginebench::onnx::importer
