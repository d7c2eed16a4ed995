// For agreement.py. It takes the flags of `enginebench train`, runs one step on all the data, and
// saves each ReLU's output and the input of each max pool, hard swish and hard sigmoid, numbered in
// the order of the layers.
#include <algorithm>

#include "core/graph/op_traits.h"
#include "core/passes/fusion.h"
#include "tools/cli/arguments.h"
#include "tools/verify/trace.h"

namespace enginebench::cli {
namespace {

std::map<std::string, Value> activations_of(const Graph& unfused) {
  std::map<std::string, Value> values;
  int relus = 0;
  int pools = 0;
  int ramps = 0;
  for (const Node& node : unfused.nodes()) {
    if (computes(node.op, "relu")) values[fmt::format("relu_{}", ++relus)] = node.outputs[0];
    if (is_one_of<op::MaxPool>(node.op)) values[fmt::format("pool_{}", ++pools)] = node.inputs[0];
    if (computes(node.op, "hard_swish") || computes(node.op, "hard_sigmoid"))
      values[fmt::format("ramp_{}", ++ramps)] = node.inputs[0];
  }
  return values;
}

void save_activations(const Options& options) {
  const CheckpointOptions& files = options.run.checkpoint;
  if (!files.weights || !files.save) throw bad_input("give --init_from and --save");
  Run run(options.run, Run::Purpose::training,
          [](const std::string& note) { fmt::print(stderr, "{}\n", note); });
  const Examples examples = run.load_examples({options.data}, options.subset, Mode::train);
  const Graph unfused =
      build_step(run.spec(), {Mode::train, examples.count(), examples.input_type()}).graph;
  const Graph traced = with_trace(optimize(unfused, run.backend()));

  const auto state = run.backend().create_state(traced.variables());
  const auto step = run.backend().compile(traced, *state);
  const ReadVariable weights = Checkpoint(*files.weights).reader(run.spec().model.name);
  for (const Variable& variable : traced.variables()) {
    if (variable.is_weight() && variable.kind != Variable::Kind::statistic)
      state->write(variable.name, weights(variable));
  }
  examples.fill(*step, 0, examples.count(), true);
  step->run({});

  const std::map<std::string, Value> values = activations_of(unfused);
  std::map<std::string, Shape> shapes;
  for (const auto& [name, value] : values) shapes[name] = traced.shape(value);
  write_safetensors(*files.save, {}, shapes, [&](const std::string& name) {
    const auto output = std::ranges::find(traced.outputs(), values.at(name));
    if (output == traced.outputs().end())
      throw bad_input("{} is fused with its dropout; use --dropout=0", name);
    const std::span tensor = step->output(static_cast<int>(output - traced.outputs().begin()));
    return std::vector(tensor.begin(), tensor.end());
  });
}

}  // namespace
}  // namespace enginebench::cli

int main(int argc, char** argv) {
  try {
    const std::vector<std::string_view> arguments(argv + std::min(argc, 1), argv + argc);
    enginebench::cli::save_activations(enginebench::cli::parse_arguments(arguments));
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "activations: error: %s\n", error.what());
    return 2;
  }
}
