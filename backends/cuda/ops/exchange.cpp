#include <algorithm>

#include "backends/cuda/host_server.h"
#include "backends/cuda/ops/lowerings.h"

namespace enginebench::cuda {
namespace {

// The factor of a scaled update, which the host can know only if it is a constant.
float unscale_of(const Graph& graph, const Node& update) {
  if (!std::get<op::Update>(update.op).scaled) return 1;
  const auto maker = std::ranges::find_if(
      graph.nodes(), [&](const Node& node) { return node.makes(update.inputs.back()); });
  if (const auto* constant = std::get_if<op::Constant>(&maker->op)) return constant->value;
  throw std::logic_error("a server on the host cannot follow a dynamic loss scale");
}

}  // namespace

void lower(const op::Exchange& op, Lowering& to) {
  std::vector<std::pair<Tensor, size_t>> tensors;
  for (const Value input : to.node().inputs) {
    tensors.emplace_back(to.held(input), to.graph().type(input).elements());
    if (op.kind == Collective::broadcast) to.mark_stale(input);
  }
  to.set_role(Stage::Role::starts_exchange);
  to.add([=](const Binding& b) {
    std::vector<std::span<float>> stretches;
    for_each_stretch(
        tensors.size(), DeviceMemory::kAlignment / 4,
        [&](size_t i) { return std::span(b.floats(tensors[i].first), tensors[i].second); },
        [&](std::span<float> values) { stretches.push_back(values); });
    if (b.server != nullptr) {
      return Kernel{"host", [=, server = b.server] {
                      for (const std::span<float> values : stretches)
                        server->start(op.kind, values, op.owner);
                    }};
    }
    return Kernel{"nccl", [=, &nccl = b.context.communicator(), &stream = b.context.stream] {
                    nccl.start(op.kind, stretches, op.owner, stream);
                  }};
  });
}

void lower(const op::AwaitExchanges& /*op*/, Lowering& to) {
  to.set_role(Stage::Role::waits);
  to.add([](const Binding& b) {
    if (b.server != nullptr) return Kernel{"host", [server = b.server] { server->finish(); }};
    return Kernel{"nccl", [&nccl = b.context.communicator(), &stream = b.context.stream] {
                    nccl.join(stream);
                  }};
  });
  to.refresh_narrow_copies();
}

void lower_updates_on_host(const std::vector<const Node*>& updates, Lowering& to) {
  to.set_role(Stage::Role::waits);
  for (const Node* node : updates) {
    const Optimizer optimizer = std::get<op::Update>(node->op).optimizer;
    std::array<Tensor, 4> tensors{};
    for (size_t i = 0; i < 2 + slots_of(optimizer).size(); ++i)
      tensors.at(i) = to.held(node->inputs[i]);
    to.add([=, count = to.graph().type(node->inputs[0]).elements(),
            unscale = unscale_of(to.graph(), *node)](const Binding& b) {
      return Kernel{
          "", [=, server = b.server, gradient = std::span(b.floats(tensors[0]), count),
               weights = b.floats(tensors[1]),
               slots = std::array<const float*, 2>{b.floats(tensors[2]), b.floats(tensors[3])}] {
            server->update(optimizer, gradient, unscale, weights, slots);
          }};
    });
  }
}

}  // namespace enginebench::cuda
