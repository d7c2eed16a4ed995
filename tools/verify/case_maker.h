#pragma once

#include <fmt/format.h>

#include "core/graph/layers.h"
#include "core/random.h"
#include "core/training/gradients.h"
#include "tools/verify/cases.h"

namespace enginebench {

// Builds one case from a stream of random choices.
class Maker {
 public:
  Maker(Case& made, int index) : made(made), graph(made.graph), index(index) {}

  int64_t between(int64_t lowest, int64_t highest) {
    return lowest + random_below(made.key, draws_++, highest - lowest + 1);
  }
  // For covering all combinations of a few choices.
  bool index_bit(unsigned bit) const { return (static_cast<unsigned>(index) >> bit) % 2 == 1; }
  int64_t one_of(const std::vector<int64_t>& choices) {
    return choices[between(0, std::ssize(choices) - 1)];
  }
  // Every third case has a batch of one.
  int64_t batch(int64_t most) { return index % 3 == 0 ? 1 : between(2, most); }
  // Around the widths of all vectors and tiles.
  int64_t channels() { return one_of({1, 3, 5, 8, 13, 16, 24, 31, 32, 40, 48, 56, 64, 67, 96}); }

  WindowAxis axis() {
    const int64_t size = one_of({1, 2, 3, 3, 5, 7});
    const bool padded = between(0, 1) == 1;
    return {size, one_of({1, 1, 2, 2, 3}), padded ? between(0, size - 1) : 0,
            padded ? between(0, size - 1) : 0};
  }
  Window window() {
    const Window window{axis(), axis()};
    for (const WindowAxis& each : {window.height, window.width}) {
      note(fmt::format("{}/{} pad {},{}", each.size, each.stride, each.pad_before, each.pad_after));
    }
    return window;
  }
  Shape image(const Window& window) {
    return {batch(5), window.height.size + between(0, 9), window.width.size + between(0, 9),
            one_of({1, 3, 7, 16, 24, 35})};
  }

  Value input(const Shape& shape) {
    note(to_string(shape));
    return made.sources.emplace_back(graph.add_input({shape}));
  }
  Value weights(const Shape& shape, Role role = Role::weights) {
    note(to_string(shape));
    const std::string name = fmt::format("w{}", graph.variables().size());
    return graph.add_variable({name, {shape, DType::f32, role}});
  }
  Value apply(Op op, std::vector<Value> inputs) {
    return graph.apply(made.group, std::move(op), std::move(inputs));
  }
  Value function(Function function, std::vector<Value> operands, float constant = 0) {
    return apply(op::Elementwise{function, constant}, std::move(operands));
  }

  Value batch_norm(Value x, bool gamma, bool training = true) {
    const std::string name = fmt::format("bn{}", graph.variables().size());
    const Value y = enginebench::batch_norm(graph, name, x, {0.75F, gamma ? 1e-5F : 0.1F, gamma});
    if (!training) return y;
    const Node norm = graph.nodes().back();
    graph.nodes().pop_back();
    return batch_norm_in_training(graph, name, std::get<op::BatchNorm>(norm.op), norm.inputs);
  }

  void note(const std::string& text) { made.detail += (made.detail.empty() ? "" : " ") + text; }

  void differentiate(Value y) {
    for (const Variable& variable : graph.variables()) {
      if (variable.is_trained()) made.sources.push_back(variable.value);
    }
    const Value dy = graph.add_input(graph.type(y));
    graph.add_output(y);
    for (const Value gradient : add_gradients(graph, y, dy, made.sources))
      graph.add_output(gradient);
  }
  void output(Value y) {
    made.sources.clear();
    graph.add_output(y);
  }

  Case& made;
  Graph& graph;
  const int index;

 private:
  uint64_t draws_ = 0;
};

struct CaseGroup {
  std::string name;
  int cases;
  std::function<void(Maker&)> make;
  bool needs_16_bits = false;
};

// Each has a source file of its name.
std::vector<CaseGroup> elementwise_cases();
std::vector<CaseGroup> layer_cases();
std::vector<CaseGroup> block_cases();
std::vector<CaseGroup> mobile_cases();
std::vector<CaseGroup> token_cases();
std::vector<CaseGroup> general_cases();
std::vector<CaseGroup> mask_cases();
std::vector<CaseGroup> winograd_cases();

}  // namespace enginebench
