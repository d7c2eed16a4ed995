// LSTM, GRU and RNN. Their steps are written out one after another, and share their weights.
#include <algorithm>

#include "runtime/onnx/operators/call.h"

namespace enginebench::onnx::importer {
namespace {

// One direction of a layer.
struct Cell {
  // Of a tensor [batch, gates * width].
  Tensor gate(const Tensor& gates, int64_t number) const {
    return slice(gates, 1, number * width, width);
  }

  const Call& call;
  int64_t width;
  Tensor recurrence;  // [width, gates * width]
  Tensor bias;        // that goes with it
};

// Each takes the input's part of the gates, and replaces the states.
using Step = void (*)(const Cell& cell, const Tensor& from_input, Sequence& states);

void rnn_step(const Cell& cell, const Tensor& from_input, Sequence& states) {
  states[0] = apply("tanh", matmul(states[0], cell.recurrence) + cell.bias + from_input);
}

void lstm_step(const Cell& cell, const Tensor& from_input, Sequence& states) {
  const Tensor gates = matmul(states[0], cell.recurrence) + cell.bias + from_input;
  const auto share = [&](int64_t number) { return apply("sigmoid", cell.gate(gates, number)); };
  states[1] = share(2) * states[1] + share(0) * apply("tanh", cell.gate(gates, 3));
  states[0] = share(1) * apply("tanh", states[1]);
}

void gru_step(const Cell& cell, const Tensor& from_input, Sequence& states) {
  const Tensor from_state = matmul(states[0], cell.recurrence) + cell.bias;
  const auto share = [&](int64_t number) {
    return apply("sigmoid", cell.gate(from_input, number) + cell.gate(from_state, number));
  };
  const Tensor recalled =
      cell.call.flag("linear_before_reset")
          ? share(1) * cell.gate(from_state, 2)
          : cell.gate(matmul(share(1) * states[0], cell.recurrence) + cell.bias, 2);
  const Tensor candidate = apply("tanh", cell.gate(from_input, 2) + recalled);
  states[0] = candidate + share(0) * (states[0] - candidate);
}

struct Kind {
  Step step;
  int64_t gates;
  size_t states;
  std::vector<std::string> activations;
};

void refuse_rare_forms(const Call& call, const Kind& kind, int64_t steps) {
  const auto activations = call.find<std::vector<std::string>>("activations");
  for (size_t i = 0; activations && i < activations->size(); ++i) {
    if ((*activations)[i] != kind.activations[i % kind.activations.size()])
      throw bad_input("only its usual activations are supported");
  }
  if (call.find<float>("clip") || call.flag("input_forget") || call.has(7))
    throw bad_input("clip, input_forget and peepholes are not supported");
  if (call.has(4) && uniform_number(call[4]) != static_cast<double>(steps))
    throw bad_input("all sequences have to be as long as its input");
}

Tensor row_of(const Tensor& x, int64_t row) {
  const Shape shape = x.shape();
  if (row >= x.size(x.axis(0))) throw bad_input("its inputs lack a direction");
  return reshape(slice(x, 0, row, 1), {shape.begin() + 1, shape.end()});
}

Tensor stacked(Sequence rows) {
  for (Tensor& row : rows) row = reshape(row, joined({1}, row.shape()));
  return concat(rows, 0);
}

// x is [steps, batch, features]. Gives all steps' results, and then the last states.
Sequence run_direction(const Call& call, const Kind& kind, const Tensor& x, int64_t direction,
                       bool is_reversed) {
  const Tensor recurrence = transpose(row_of(call[2], direction), {1, 0});
  const int64_t width = recurrence.size(0);
  const int64_t all = kind.gates * width;
  const Tensor biases =
      call.has(3) ? reshape(row_of(call[3], direction), {2, all}) : expand(scalar(x, 0), {2, all});
  const Tensor from_input =
      matmul(x, transpose(row_of(call[1], direction), {1, 0})) + row_of(biases, 0);
  if (recurrence.size(1) != all || from_input.size(2) != all)
    throw bad_input("its weights do not fit each other");
  const Cell cell{call, width, recurrence, row_of(biases, 1)};

  Sequence states;
  for (size_t input = 5; input < 5 + kind.states; ++input)
    states.push_back(expand(
        call.has(input) ? row_of(move_axis(call[input], call.flag("layout") ? 1 : 0, 0), direction)
                        : scalar(x, 0),
        {x.size(1), width}));
  Sequence results;
  for (int64_t i = 0; i < x.size(0); ++i) {
    kind.step(cell, row_of(from_input, is_reversed ? x.size(0) - 1 - i : i), states);
    results.push_back(states[0]);
  }
  if (is_reversed) std::ranges::reverse(results);
  states.insert(states.begin(), stacked(std::move(results)));
  return states;
}

Sequence recurrent(const Call& call, const Kind& kind) {
  constexpr int64_t kMostSteps = 1024;
  const bool is_batch_first = call.flag("layout");
  const Tensor x = transpose(call[0], is_batch_first ? Axes{1, 0, 2} : Axes{0, 1, 2});
  if (x.elements() == 0 || x.size(0) > kMostSteps)
    throw bad_input("it takes sequences of 1 to {} steps", kMostSteps);
  refuse_rare_forms(call, kind, x.size(0));
  const std::string direction = call.choice("direction", {"forward", "reverse", "bidirectional"});
  std::vector<Sequence> directions{run_direction(call, kind, x, 0, direction == "reverse")};
  if (direction == "bidirectional") directions.push_back(run_direction(call, kind, x, 1, true));

  Sequence outputs;
  for (size_t i = 0; i <= kind.states; ++i) {
    Sequence each;
    for (const Sequence& results : directions) each.push_back(results[i]);
    const Tensor y = i == 0 ? move_axis(stacked(each), 0, 1) : stacked(each);
    outputs.push_back(is_batch_first ? move_axis(y, -2, 0) : y);
  }
  return outputs;
}

}  // namespace

Operators recurrent_operators() {
  const auto of = [](const Kind& kind) {
    return [kind](const Call& call) { return recurrent(call, kind); };
  };
  return {{"GRU", of({gru_step, 3, 1, {"Sigmoid", "Tanh"}})},
          {"LSTM", of({lstm_step, 4, 2, {"Sigmoid", "Tanh", "Tanh"}})},
          {"RNN", of({rnn_step, 1, 1, {"Tanh"}})}};
}

}  // namespace enginebench::onnx::importer
