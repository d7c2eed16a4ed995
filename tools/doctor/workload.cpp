#include "tools/doctor/workload.h"

#include "core/error.h"
#include "core/graph/cost.h"
#include "core/median.h"
#include "core/stopwatch.h"
#include "models/zoo/catalog.h"
#include "runtime/training/bench.h"

namespace enginebench::doctor {
namespace {

constexpr uint64_t kSeed = 1234;

struct Silent final : BenchObserver {
  void progressed(int64_t /*steps*/, double /*seconds*/, double /*expected*/) override {}
  void warmed_up() override {}
  void step_done(const StepLine& /*line*/) override {}
};

// At half of the ceiling.
double seconds_for_one_example(const Model& model, double ceiling_gflops) {
  const int64_t flops = 2 * multiply_accumulates(build_step(model, {Mode::train, 1}).graph);
  return static_cast<double>(flops) / (ceiling_gflops / 2 * 1e9);
}

}  // namespace

Workload::Workload(const Backend& backend, const Model& model, int64_t batch,
                   const MemoryBudget& budget, const Examples* examples)
    : kind_{Mode::train, batch, examples != nullptr ? examples->input_type() : DType::f32},
      session_(backend, model,
               {batch,
                [kind = kind_](int64_t size) {
                  return std::vector{StepKind{kind.mode, size, kind.input_type}};
                },
                kSeed, budget}),
      feed_(examples != nullptr
                ? make_cycling_feed(*examples, kind_, kSeed)
                : make_synthetic_feed(model, kind_, *session_.main_step().executable, kSeed)) {}

TrainingRate Workload::run(double seconds) {
  Silent silent;
  const BenchOptions options{.steps = INT32_MAX,
                             .display_every = INT32_MAX,
                             .max_seconds = seconds,
                             .max_warmup_seconds = seconds / 10};
  const double rate = run_bench(session_, kind_, *feed_, options, silent).images_per_sec;
  const auto flops = static_cast<double>(session_.main_step().flops_per_example);
  return {session_.model().name, kind_.batch, rate, rate * flops / 1e9, ""};
}

int64_t affordable_batch(const Model& model, double ceiling_gflops) {
  constexpr double kLongestStep = 0.5;
  const double each = seconds_for_one_example(model, ceiling_gflops);
  int64_t batch = model.batch_size;
  while (batch > 1 && static_cast<double>(batch) * each > kLongestStep) batch /= 2;
  return batch;
}

TrainingRate time_training(const Backend& backend, const std::string& model, double ceiling_gflops,
                           const MemoryBudget& budget, double seconds) {
  constexpr double kSlowestExample = 1.5;
  const Model network = make_model(model);
  const int64_t batch = affordable_batch(network, ceiling_gflops);
  if (seconds_for_one_example(network, ceiling_gflops) > kSlowestExample)
    return {model, batch, 0, 0, "a few steps would take too long"};
  const SessionPlan plan{batch,
                         [](int64_t size) {
                           return std::vector{StepKind{Mode::train, size}};
                         },
                         kSeed, budget};
  if (!Session::fits(backend, network, plan))
    return {model, batch, 0, 0, "it does not fit the memory"};
  return Workload(backend, network, batch, budget).run(seconds);
}

std::pair<double, double> time_in_turns(Workload& first, Workload& second) {
  constexpr int kMostTurns = 5;
  constexpr double kTurn = 0.2;
  constexpr double kEnoughSeconds = 3;
  std::vector<double> rates[2];
  const Stopwatch watch;
  for (int turn = 0; turn < kMostTurns && watch.seconds() < kEnoughSeconds; ++turn) {
    rates[0].push_back(first.run(kTurn).images_per_sec);
    rates[1].push_back(second.run(kTurn).images_per_sec);
  }
  return {median(rates[0]), median(rates[1])};
}

}  // namespace enginebench::doctor
