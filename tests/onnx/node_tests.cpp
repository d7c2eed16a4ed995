// Runs ONNX's own node tests through the importer, and prints docs/onnx_operators.md's tables:
//   onnx_node_tests FOLDER [PREFIX]
// A test is refused, which is counted, or gives the right values, or makes this program fail.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "core/error.h"
#include "core/passes/fusion.h"
#include "runtime/devices/device.h"
#include "runtime/onnx/import.h"

namespace enginebench::onnx {
namespace {

namespace fs = std::filesystem;
using Tensors = std::vector<TensorProto>;

struct NodeTest {
  explicit NodeTest(const fs::path& folder) : document(read_document(folder / "model.onnx")) {
    // A test has the opset in which its operation last changed.
    document.opset = std::clamp(document.opset, kFirstOpset, kLastOpset);
  }

  void read_data(const fs::path& folder) {
    const auto read = [&](const char* kind, const std::vector<ValueInfo>& values) {
      Tensors tensors;
      for (const ValueInfo& value : values) {
        if (!is_floating(value.type) && !is_whole(value.type))
          throw bad_input(
              "{}", value.type == DataType::undefined ? "sequences or optionals" : "other types");
        tensors.push_back(read_tensor(folder / fmt::format("{}_{}.pb", kind, tensors.size())));
        tensors.back().name = value.name;
        if (element_count(tensors.back().shape) == 0) has_empty_tensor = true;
      }
      return tensors;
    };
    inputs = read("input", document.graph.inputs);
    outputs = read("output", document.graph.outputs);
  }

  Document document;
  Tensors inputs;
  Tensors outputs;
  bool has_empty_tensor = false;
};

// The first `count` inputs stay inputs. The others become initializers, or else constants.
Model model_of(const NodeTest& test, size_t count, bool as_constants) {
  Document document = test.document;
  GraphProto& graph = document.graph;
  graph.inputs.resize(count);
  for (const TensorProto& tensor : std::span(test.inputs).subspan(count)) {
    if (as_constants) {
      graph.nodes.insert(graph.nodes.begin(), {"Constant", {}, {tensor.name}, {{"value", tensor}}});
    } else {
      graph.initializers.push_back(tensor);
    }
  }
  graph.initializers.push_back(TensorProto::of_floats("unused weight", {1}, {0}));
  graph.inputs.push_back({"unused input", DataType::f32, std::vector<Dimension>()});
  ImportOptions options{.has_batch_axis = false};
  for (const TensorProto& input : test.inputs) options.input_shapes[input.name] = input.shape;
  return import_model(document, "test", options).model;
}

// For a batch of two, which both are the test's example.
std::vector<std::vector<float>> results_of(const Model& model, const Tensors& inputs,
                                           const Backend& backend) {
  Graph graph;
  for (const Value y : instantiate(model, graph, add_inputs(model, graph, 2), false))
    graph.add_output(y);
  const std::unique_ptr<State> state = backend.create_state(graph.variables());
  for (const Variable& variable : graph.variables())
    state->write(variable.name, variable.initializer.given());
  const std::unique_ptr<Executable> step = backend.compile(optimize(graph, backend), *state);
  for (int i = 0; i + 1 < std::ssize(graph.inputs()); ++i) {
    const auto store = [&](const auto& values) {
      const std::span bytes = std::as_bytes(std::span(values));
      std::ranges::copy(bytes, std::ranges::copy(bytes, step->input(i).begin()).out);
    };
    if (is_floating(inputs[i].type)) {
      store(inputs[i].floats());
    } else {
      const std::vector<int64_t> whole = inputs[i].integers();
      store(std::vector<int32_t>(whole.begin(), whole.end()));
    }
  }
  step->run({});
  std::vector<std::vector<float>> results;
  results.reserve(graph.outputs().size());
  for (int i = 0; i < std::ssize(graph.outputs()); ++i)
    results.emplace_back(step->output(i).begin(), step->output(i).end());
  return results;
}

// Within ONNX's own tolerance. Empty if all is right.
std::string fault_in(const Model& model, const NodeTest& test, const Backend& backend) {
  const auto results = results_of(model, test.inputs, backend);
  for (size_t i = 0; i < results.size(); ++i) {
    const TensorProto& output = test.outputs[i];
    const std::vector<float> wanted = output.floats();
    const Shape& shape = model.graph.shape(model.graph.outputs()[i]);
    const bool keeps_shape = !output.shape.empty() && output.shape.size() < Strides::kMostAxes;
    if (results[i].size() != 2 * wanted.size() ||
        (keeps_shape && Shape(shape.begin() + 1, shape.end()) != output.shape))
      return fmt::format("{} is {}, not {}", output.name, to_string(shape),
                         to_string(output.shape));
    const float relative = output.type == DataType::bf16 ? 0x1p-6F : 1e-3F;
    for (size_t at = 0; at < results[i].size(); ++at) {
      const float x = results[i][at];
      const float y = wanted[at % wanted.size()];
      if (x != y && !(std::isnan(x) && std::isnan(y)) &&
          !(std::abs(x - y) <= 1e-7F + relative * std::abs(y)))
        return fmt::format("{}[{}] is {}, not {}", output.name, at, x, y);
    }
  }
  return {};
}

struct Tally {
  int passed = 0;
  int refused = 0;
  std::set<std::string> causes;
};

class NodeTests {
 public:
  void run(const fs::path& folder) {
    const std::string name = folder.filename().string();
    std::string operation = "(damaged)";
    try {
      NodeTest test(folder);
      const std::vector<NodeProto>& nodes = test.document.graph.nodes;
      operation = name.find("_expanded") != std::string::npos || nodes.size() != 1
                      ? kSeveral
                      : nodes[0].op_type;
      test.read_data(folder / "test_data_set_0");
      if (name.starts_with("test_bernoulli") ||
          (name.starts_with("test_training_dropout") && name.find("zero") == std::string::npos))
        throw bad_input("NumPy's random numbers");
      check(name, test);
      ++tallies_[operation].passed;
    } catch (const Error& error) {
      const std::string text = error.what();
      const size_t start = text.find('\n') == std::string::npos ? 0 : text.find(": ") + 2;
      ++tallies_[operation].refused;
      tallies_[operation].causes.insert(text.substr(start, text.find('\n', start) - start));
    }
  }

  void print() const {
    std::vector<std::string> others;
    Tally all;
    const std::vector<std::string> supported = supported_operations();
    fmt::print("| Operation | Tests passed | Not run | Because of |\n| --- | --: | --: | --- |\n");
    for (const auto& [operation, tally] : tallies_) {
      all.passed += tally.passed;
      all.refused += tally.refused;
      if (operation == kSeveral) {
        fmt::print("| {} | {} | {} | the same, or the operations below |\n", operation,
                   tally.passed, tally.refused);
      } else if (std::ranges::count(supported, operation) > 0) {
        fmt::print("| {} | {} | {} | {} |\n", operation, tally.passed, tally.refused,
                   fmt::join(tally.causes, "; "));
      } else {
        others.push_back(fmt::format("{} ({})", operation, tally.refused));
      }
    }
    fmt::print("| All, with those below | {} | {} | |\n", all.passed, all.refused);
    fmt::print("\nThese are not supported. The numbers count their tests.\n\n{}.\n",
               fmt::join(others, ", "));
  }

  int faults() const { return faults_; }

 private:
  static constexpr const char* kSeveral = "graphs of several operations";

  // Each way in which the importer takes the test has to be right, and it has to take one.
  void check(const std::string& name, const NodeTest& test) {
    const size_t all = test.inputs.size();
    const size_t first = std::min<size_t>(all, 1);
    std::optional<Error> refusal;
    bool is_taken = false;
    for (const auto& [count, as_constants] : std::set<std::pair<size_t, bool>>{
             {all, false}, {first, false}, {first, true}, {0, true}}) {
      std::optional<Model> model;
      try {
        model = model_of(test, count, as_constants);
      } catch (const Error& error) {
        if (!refusal || count == first) refusal = error;
        continue;
      }
      is_taken = true;
      const std::string fault = fault_in(*model, test, *cpu_.backend);
      if (fault.empty()) continue;
      fmt::print(stderr, "WRONG {} with {} of its inputs free: {}\n", name, count, fault);
      ++faults_;
    }
    if (!is_taken) throw test.has_empty_tensor ? bad_input("empty tensors") : refusal.value();
  }

  Device cpu_ = open_device({.kind = DeviceKind::cpu}, [](const std::string& /*note*/) {});
  std::map<std::string, Tally> tallies_;
  int faults_ = 0;
};

}  // namespace
}  // namespace enginebench::onnx

int main(int count, char** words) try {
  const std::vector<std::string> arguments(words, words + count);
  std::set<std::filesystem::path> folders;
  for (const auto& entry : std::filesystem::directory_iterator(arguments.at(1))) {
    if (count < 3 || entry.path().filename().string().starts_with(arguments[2]))
      folders.insert(entry.path());
  }
  enginebench::onnx::NodeTests tests;
  for (const std::filesystem::path& folder : folders) tests.run(folder);
  tests.print();
  return tests.faults() == 0 && !folders.empty() ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
