#include "runtime/bench.h"

#include "core/stopwatch.h"
#include "runtime/accuracy.h"
#include "runtime/step_rates.h"
#include "runtime/stop_signal.h"

namespace enginebench {

BenchResult run_bench(Session& session, const StepKind& kind, Feed& feed,
                      const BenchOptions& options, BenchObserver& observer) {
  constexpr int64_t kFewestSteps = 3;
  const CompiledStep& step = session.step(kind);
  const bool trains = kind.mode == Mode::train;
  const auto run_step = [&] {
    feed.next(*step.executable);
    if (trains) return session.train(step);
    step.executable->run({});
    for (const int output : step.prediction_outputs) step.executable->output(output);
    return 0.0F;
  };

  for (int64_t i = 0; i < options.warmup_steps && !stop_requested(); ++i) run_step();
  observer.warmed_up();

  BenchResult result;
  result.step_seconds.reserve(std::min<int64_t>(options.steps, 1 << 20));
  result.losses.reserve(result.step_seconds.capacity());
  StepRates rates(static_cast<double>(kind.batch));
  const Stopwatch loop;
  double step_start = 0;
  for (int64_t done = 1; done <= options.steps && !stop_requested(); ++done) {
    const float loss = run_step();
    const double step_end = loop.seconds();
    result.seconds += result.step_seconds.emplace_back(step_end - step_start);
    if (trains) result.losses.push_back(loss);
    step_start = step_end;

    if (done == 1 || done % options.display_every == 0) {
      rates.catch_up(result.step_seconds);
      StepLine line{done, rates.mean(), rates.uncertainty(), rates.jitter(), loss, {}};
      if (session.model().classifies() && !step.prediction_outputs.empty()) {
        const auto labels = feed.labels();
        line.top_1_and_5 = {top_k_accuracy(step, labels, 1), top_k_accuracy(step, labels, 5)};
      }
      observer.step_done(line);
      step_start = loop.seconds();
    }
    if (options.max_seconds && done >= kFewestSteps && step_end >= *options.max_seconds) break;
  }

  const auto images = static_cast<double>(kind.batch * std::ssize(result.step_seconds));
  if (images > 0) result.images_per_sec = images / result.seconds;
  return result;
}

}  // namespace enginebench
