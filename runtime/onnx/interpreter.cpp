#include "runtime/onnx/interpreter.h"

#include <algorithm>

#include "core/random.h"

namespace enginebench::onnx::importer {
namespace {

// With those that its branches read.
void add_inputs_of(const NodeProto& node, std::set<std::string>& names) {
  names.insert(node.inputs.begin(), node.inputs.end());
  for (const auto& [key, value] : node.attributes) {
    const auto* branch = std::get_if<std::shared_ptr<GraphProto>>(&value);
    if (branch == nullptr) continue;
    for (const NodeProto& inner : (*branch)->nodes) add_inputs_of(inner, names);
    for (const ValueInfo& output : (*branch)->outputs) names.insert(output.name);
  }
}

std::vector<const NodeProto*> needed_nodes(const GraphProto& graph,
                                           const std::vector<std::string>& outputs) {
  std::set<std::string> needed(outputs.begin(), outputs.end());
  std::vector<const NodeProto*> nodes;
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    const auto is_needed = [&](const std::string& name) {
      return !name.empty() && needed.contains(name);
    };
    if (std::ranges::none_of(node->outputs, is_needed)) continue;
    nodes.push_back(&*node);
    add_inputs_of(*node, needed);
  }
  std::ranges::reverse(nodes);
  return nodes;
}

// A profile shows it. That of a weight says more than what exporters call their nodes.
std::string layer_name(const NodeProto& node, const std::vector<const Operand*>& inputs) {
  for (const Operand* input : inputs) {
    const Tensor* tensor = std::get_if<Tensor>(input);
    if (tensor == nullptr || tensor->weight == nullptr) continue;
    const std::string& name = tensor->weight->tensor.name;
    if (name.ends_with(".weight") || name.ends_with(".bias"))
      return name.substr(0, name.rfind('.'));
  }
  return node.name.empty() ? node.op_type : node.name;
}

void store(auto& values, const std::string& name, Operand operand) {
  const auto place = values.insert_or_assign(name, std::move(operand)).first;
  if (auto* tensor = std::get_if<Tensor>(&place->second)) tensor->name = place->first;
}

}  // namespace

Interpreter::Interpreter(const Document& document, Builder& builder, Weights& weights,
                         std::optional<float> dropout_rate)
    : document_(document), builder_(builder), weights_(weights), dropout_rate_(dropout_rate) {
  for (auto& [name, weight] : weights_)
    bind(name, Tensor{.builder = &builder_,
                      .type = weight.tensor.type,
                      .layout = contiguous(checked(weight.tensor.shape)),
                      .weight = &weight});
}

void Interpreter::bind(const std::string& name, Operand operand) {
  store(values_, name, std::move(operand));
}

const Operand& Interpreter::operand(const std::string& name) {
  if (!values_.contains(name)) {
    if (!initializers_.contains(name))
      throw bad_input("{} is not supported", makers_.contains(name)
                                                 ? fmt::format("the output {} of {}", name,
                                                               done_[makers_.at(name)]->op_type)
                                                 : name);
    bind(name, constant_of(builder_, *initializers_.at(name)));
  }
  return values_.at(name);
}

const Tensor& Interpreter::tensor(const std::string& name) {
  const Tensor* tensor = std::get_if<Tensor>(&operand(name));
  if (tensor == nullptr) throw bad_input("{} is a sequence, and not a tensor", name);
  return *tensor;
}

void Interpreter::run(const std::vector<std::string>& outputs) {
  run_graph(document_.graph, outputs);
}

void Interpreter::run_graph(const GraphProto& graph, const std::vector<std::string>& outputs) {
  for (const TensorProto& tensor : graph.initializers) {
    // An earlier branch may have had one of that name.
    const bool is_new = initializers_.insert_or_assign(tensor.name, &tensor).second;
    if (!is_new) bind(tensor.name, constant_of(builder_, tensor));
  }
  for (const NodeProto* node : needed_nodes(graph, outputs)) {
    if (!weights_.contains(node->outputs[0])) run_node(*node);
  }
}

void Interpreter::run_node(const NodeProto& node) {
  const auto has_failed = [&](const std::string& name) {
    return !name.empty() && failed_.contains(name);
  };
  try {
    if (!node.domain.empty() || !(node.op_type == "If" || all_operators().contains(node.op_type))) {
      failures_.add(node, Failures::Kind::unknown_operator);
    } else if (std::ranges::none_of(node.inputs, has_failed)) {
      if (node.op_type == "If") return run_branch(node);
      evaluate(node, values_);
      for (const std::string& output : node.outputs) makers_[output] = done_.size();
      return done_.push_back(&node);
    }
  } catch (const MixesExamples& error) {
    failures_.add(node,
                  error.works_along_batch ? Failures::Kind::works_along_batch
                                          : Failures::Kind::mixes_examples,
                  error.what());
  } catch (const Error& error) {
    failures_.add(node, Failures::Kind::other, error.what());
  }
  failed_.insert(node.outputs.begin(), node.outputs.end());
}

void Interpreter::run_branch(const NodeProto& node) {
  const Call call{
      document_, node, builder_, {node.inputs.empty() ? nullptr : &operand(node.inputs[0])}, {}};
  const GraphProto& branch =
      *call.need<std::shared_ptr<GraphProto>>(call.number(0) != 0 ? "then_branch" : "else_branch");
  if (branch.outputs.size() != node.outputs.size())
    throw bad_input("its branch has another number of outputs");
  std::vector<std::string> results;
  results.reserve(branch.outputs.size());
  for (const ValueInfo& output : branch.outputs) results.push_back(output.name);
  run_graph(branch, results);
  for (size_t i = 0; i < results.size(); ++i)
    run_node(branch_results_.emplace_back(NodeProto{"Identity", {results[i]}, {node.outputs[i]}}));
}

void Interpreter::evaluate(const NodeProto& node, Values& values) {
  std::vector<const Operand*> inputs;
  inputs.reserve(node.inputs.size());
  for (const std::string& name : node.inputs)
    inputs.push_back(name.empty()            ? nullptr
                     : values.contains(name) ? &values.at(name)
                                             : &operand(name));
  if (&values == &values_) builder_.set_layer(layer_name(node, inputs));
  Outputs outputs =
      all_operators().at(node.op_type)({document_, node, builder_, inputs, dropout_rate_});
  for (size_t i = 0; i < std::min(node.outputs.size(), outputs.operands.size()); ++i) {
    if (!node.outputs[i].empty()) store(values, node.outputs[i], std::move(outputs.operands[i]));
  }
}

// Goes back from the latest node, until all that is not constant comes from one input, or from one
// tensor of booleans.
std::optional<std::string> Interpreter::find_source(const std::string& name, int64_t elements,
                                                    std::vector<const NodeProto*>& between) const {
  constexpr size_t kMostNodes = 200;
  const auto place_of = [&](const std::string& value) {
    return makers_.contains(value) ? static_cast<int64_t>(makers_.at(value)) : -1;
  };
  for (std::set open{name}; !open.empty() && between.size() < kMostNodes;) {
    std::string latest = std::ranges::max(open, {}, place_of);
    const Tensor* tensor = std::get_if<Tensor>(&values_.at(latest));
    const bool is_input = place_of(latest) < 0;
    if (tensor == nullptr || !tensor->is_batched) break;
    if (open.size() == 1 && tensor->elements() == elements &&
        (is_input || tensor->type == DataType::boolean))
      return latest;
    if (is_input) break;
    open.erase(latest);
    between.insert(between.begin(), done_[place_of(latest)]);
    for (const std::string& input : between[0]->inputs) {
      const Tensor* read = input.empty() ? nullptr : std::get_if<Tensor>(&values_.at(input));
      const bool is_for_type = between[0]->op_type == "CastLike" && input != between[0]->inputs[0];
      if (!input.empty() && !is_for_type && (read == nullptr || !read->is_constant()))
        open.insert(input);
    }
  }
  return std::nullopt;
}

std::optional<Probe> Interpreter::probe(const Tensor& tensor, int64_t source_elements) {
  const std::string name(tensor.name);
  std::vector<const NodeProto*> between;
  const auto source =
      values_.contains(name) ? find_source(name, source_elements, between) : std::nullopt;
  if (!source) return std::nullopt;
  builder_.spend(source_elements);
  Probe probe{this->tensor(*source), {}, {}};
  const DataType type = probe.source.type;
  for (int64_t place = 0; place < source_elements; ++place) {
    probe.patterns[0].push_back(random_unit(0, place) < 0.5 ? 1 : 0);
    probe.patterns[1].push_back(1 - probe.patterns[0].back());
    probe.patterns[2].push_back(type == DataType::boolean ? 1 : is_whole(type) ? 2 : 0.5);
  }
  for (size_t i = 0; i < Probe::kRuns; ++i) {
    Values& values = probed_[*source][i];
    store(values, *source, constant(builder_, probe.source.shape(), {probe.patterns[i]}, type));
    try {
      for (const NodeProto* node : between) {
        if (!values.contains(node->outputs[0])) evaluate(*node, values);
      }
    } catch (const Error&) {
      return std::nullopt;  // it is no mask, if it cannot take these values
    }
    const Tensor* result = values.contains(name) ? std::get_if<Tensor>(&values.at(name)) : nullptr;
    if (result == nullptr || !result->is_constant() || result->shape() != tensor.shape())
      return std::nullopt;
    probe.results[i] = *result;
  }
  return probe;
}

}  // namespace enginebench::onnx::importer
