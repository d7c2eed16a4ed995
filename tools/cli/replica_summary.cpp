#include "tools/cli/replica_summary.h"

#include <algorithm>

#include "runtime/host/resources.h"
#include "runtime/training/agreement.h"

namespace enginebench::cli {
namespace {

int64_t total(const Session& session, int64_t bytes) {
  return static_cast<int64_t>(session.replicas().sum(static_cast<double>(bytes)));
}

}  // namespace

ReplicaSummary::ReplicaSummary(const Session& session)
    : peak_memory(total(session, enginebench::peak_memory())),
      expected_memory(total(session, session.memory().host_peak)),
      costs(session.replicas().step_costs()),
      are_identical(check_replicas_identical(session)) {}

void ReplicaSummary::print(Console& console) const {
  const auto [fastest, slowest] = std::ranges::minmax(costs.busy_seconds);
  if (costs.busy_seconds.size() == 1 || slowest == 0) return;
  console.field(
      "Exchange",
      fmt::format("{:.3f} ms of a step was not hidden ({:.1f}%)", 1e3 * costs.exchange_seconds,
                  100 * costs.exchange_seconds / (slowest + costs.exchange_seconds)));
  console.field(
      "Straggler",
      costs.straggler
          ? fmt::format("rank {}, busy for {:.3f} ms of a step, and the fastest for {:.3f}",
                        *costs.straggler, 1e3 * slowest, 1e3 * fastest)
          : "none");
}

}  // namespace enginebench::cli
