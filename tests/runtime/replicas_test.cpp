#include "runtime/replicas/replicas.h"

#include <gmock/gmock.h>

#include <thread>

#include "backends/cpu/cpu_backend.h"
#include "core/graph/op_traits.h"
#include "core/passes/fusion.h"
#include "models/step_graph.h"
#include "models/zoo/catalog.h"
#include "runtime/replicas/shared_memory_group.h"

namespace enginebench {
namespace {

// Threads stand in for the processes.
void on_each_rank(int size, const std::function<void(Group&)>& work) {
  std::byte* memory = map_group_memory(size);
  std::vector<std::jthread> ranks;
  ranks.reserve(size);
  for (int rank = 0; rank < size; ++rank)
    ranks.emplace_back([=] { work(*join_shared_memory_group(memory, rank, size, 60)); });
}

// The longest goes round the ring of slots.
TEST(SharedMemoryGroup, RunsQueuedCollectivesOfOddLengths) {
  on_each_rank(3, [](Group& group) {
    for (const size_t count : {1, 17, 65537, 1300001}) {
      std::array<std::vector<float>, 3> values;
      for (const Collective kind :
           {Collective::all_reduce, Collective::reduce, Collective::broadcast}) {
        std::vector<float>& own = values[static_cast<size_t>(kind)];
        for (size_t i = 0; i < count; ++i)
          own.push_back(static_cast<float>(i % 1001 * (group.rank() + 1)));
        group.start(kind, own, 1);
      }
      group.finish();
      const std::array<size_t, 3> factors{6, group.rank() == 1 ? 6 : group.rank() + size_t{1}, 2};
      for (size_t i = 0; i < 3 * count; ++i)
        ASSERT_EQ(values[i / count][i % count],
                  static_cast<float>(i % count % 1001 * factors[i / count]))
            << i;
    }
  });
}

TEST(StepCosts, NameTheStragglerAndTakeItsExchange) {
  on_each_rank(3, [](Group& group) {
    Replicas replicas(&group);
    const bool is_slow = group.rank() == 2;
    if (is_slow) std::this_thread::sleep_for(std::chrono::milliseconds(500));
    EXPECT_EQ(replicas.end_step(static_cast<float>(group.rank()), is_slow ? 0.01 : 0).sum, 3);
    const StepCosts costs = replicas.step_costs();
    EXPECT_EQ(costs.straggler, 2);
    EXPECT_THAT(costs.exchange_seconds, testing::AllOf(testing::Ge(0.01), testing::Lt(0.4)));
  });
}

TEST(Buckets, LeaveDuringTheBackwardPassInOneOrderAndSpreadTheirOwners) {
  constexpr int kRanks = 4;
  std::vector<std::vector<std::pair<int, std::vector<Value>>>> orders(kRanks);
  for (int rank = 0; rank < kRanks; ++rank) {
    const Replication replication{Replication::Mode::parameter_server, rank, kRanks};
    const Graph graph =
        fuse(build_step(make_model("resnet50"), {Mode::train, 1 + rank}, replication).graph,
             *make_cpu_backend({}));
    int64_t owned = 0;
    int64_t early = 0;
    for (const Node& node : graph.nodes()) {
      if (is_one_of<op::ConvGradWeights>(node.op)) early = std::ssize(orders[rank]);
      if (is_one_of<op::Update>(node.op)) owned += graph.type(node.inputs[0]).elements();
      const auto* exchange = std::get_if<op::Exchange>(&node.op);
      if (exchange == nullptr) continue;
      std::vector<Value> variables;  // by their place in the state
      variables.reserve(node.inputs.size());
      for (const Value input : node.inputs)
        variables.push_back(
            static_cast<Value>(std::ranges::find(graph.variables(), input, &Variable::value) -
                               graph.variables().begin()));
      orders[rank].emplace_back(exchange->owner, variables);
    }
    EXPECT_EQ(orders[rank], orders[0]);
    EXPECT_EQ(early, std::ssize(orders[rank]) / 2 - 1) << "all gradients but the last bucket";
    EXPECT_NEAR(static_cast<double>(owned), 25.6e6 / kRanks, 1.5e6);
  }
}

}  // namespace
}  // namespace enginebench
