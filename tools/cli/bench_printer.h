#pragma once

#include "tools/cli/console.h"
#include "tools/cli/options.h"
#include "tools/cli/replica_summary.h"

namespace enginebench::cli {

// Scripts written for tf_cnn_benchmarks parse these lines, so their text is fixed.
class BenchPrinter final : public BenchObserver {
 public:
  BenchPrinter(const Options& options, const Run& run, Console& console)
      : options_(options), run_(run), console_(console) {}

  void started(int64_t steps) override;
  void progressed(int64_t steps_done, double seconds, double expected_seconds) override;
  void warmed_up() override;
  void step_done(const StepLine& line) override;
  void total(const BenchResult& result, const ReplicaSummary& summary);

 private:
  const Options& options_;
  const Run& run_;
  Console& console_;
};

const char* loss_title(const Recipe& recipe);
// The line with the total, between its two rules.
std::string total_lines(double images_per_sec);

}  // namespace enginebench::cli
