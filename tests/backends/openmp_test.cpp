#include <gmock/gmock.h>
#include <omp.h>

#include <tuple>

#include "backends/cpu/affinity.h"
#include "backends/cpu/cpu_backend.h"
#include "backends/cpu/probes.h"
#include "backends/cpu/threads/team.h"
#include "core/graph/layers.h"

namespace enginebench {
namespace {

// A caller with settings of its own, all unlike the backend's.
class CallersOpenMp : public testing::Test {
 protected:
  void SetUp() override {
    omp_set_num_threads(7);
    omp_set_dynamic(1);
    omp_set_schedule(omp_sched_guided, 5);
    before = settings();
  }
  void TearDown() override {
    omp_set_num_threads(threads_at_start_);
    omp_set_dynamic(dynamic_at_start_);
  }

  using Settings = std::tuple<int, int, int, int, int, std::vector<int>>;
  static Settings settings() {
    omp_sched_t schedule = omp_sched_static;
    int chunk = 0;
    omp_get_schedule(&schedule, &chunk);
    return {
        omp_get_max_threads(),   omp_get_dynamic(), omp_get_max_active_levels(), schedule, chunk,
        cores_in_affinity_mask()};
  }

  Settings before;

 private:
  int threads_at_start_ = omp_get_max_threads();
  int dynamic_at_start_ = omp_get_dynamic();
};

TEST_F(CallersOpenMp, IsUnchangedAfterEveryCallOfTheBackend) {
  Graph graph;
  const Value x = graph.add_input({{2, 12, 12, 16}});
  const Value weights = graph.add_variable({"w", {{16, 16, 3, 3}, DType::f32, Role::weights}});
  graph.add_output(graph.apply("conv", op::Conv{square_window(3, 1)}, {x, weights}));
  const Isa isa = choose_isa({});
  const auto backend =
      make_cpu_backend({isa, 2, can_use_onednn(isa) ? ConvKernels::onednn : ConvKernels::direct});
  EXPECT_EQ(settings(), before);
  backend->memory_need(graph);
  EXPECT_EQ(settings(), before);
  const auto state = backend->create_state(graph.variables());
  const auto executable = backend->compile(graph, *state);
  EXPECT_EQ(settings(), before);
  executable->run({});
  EXPECT_EQ(settings(), before);
  cpu::run_arithmetic(isa, 2, 0.001);
  cpu::memory_bandwidth(isa, 2, 1 << 16);
  EXPECT_EQ(settings(), before);
}

TEST_F(CallersOpenMp, DoesNotReachATaskAndSurvivesItsFailure) {
  std::pair<int, int> seen;
  const cpu::Stage stage{0, 1, [&](const cpu::Task& /*task*/) {
                           seen = {omp_get_max_threads(), omp_get_dynamic()};
                           throw std::runtime_error("the library failed");
                         }};
  cpu::Team team({.threads = 3});
  EXPECT_THROW(cpu::Team::Plan(team, {&stage, 1}, cpu::Overlap::none).run({}), std::runtime_error);
  EXPECT_EQ(seen, std::pair(1, 0));
  EXPECT_EQ(settings(), before);
}

}  // namespace
}  // namespace enginebench
