#pragma once

#include "tools/cli/console.h"
#include "tools/cli/options.h"
#include "tools/cli/replica_summary.h"

namespace enginebench::cli {

// Scripts written for tf_cnn_benchmarks parse these lines, so their text is fixed.
class BenchPrinter final : public BenchObserver {
 public:
  BenchPrinter(const Options& options, const Session& session, Console& console)
      : options_(options), session_(session), console_(console) {}

  void header(const Backend& backend, const DataReport& report, int64_t steps);
  void progressed(int64_t steps_done, double seconds, double expected_seconds) override;
  void warmed_up() override;
  void step_done(const StepLine& line) override;
  void total(const BenchResult& result, const ReplicaSummary& summary);

 private:
  const Options& options_;
  const Session& session_;
  Console& console_;
};

const char* loss_title(const Model& model);

}  // namespace enginebench::cli
