#pragma once

#include <map>
#include <optional>

#include "core/group.h"
#include "core/stopwatch.h"

namespace enginebench {

// Means over the steps since the clock was restarted.
struct StepCosts {
  std::vector<double> busy_seconds;  // of each replica, without its exchange and its waiting
  double exchange_seconds = 0;       // that the slowest replica did not hide behind its own work
  std::optional<int> straggler;
};

// What replicas agree on between their steps. All must make the same calls. One alone has no group.
class Replicas {
 public:
  explicit Replicas(Group* group = nullptr) : group_(group) {}

  Group* group() const { return group_; }
  int rank() const { return group_ != nullptr ? group_->rank() : 0; }
  int size() const { return group_ != nullptr ? group_->size() : 1; }

  template <typename T>
  std::vector<T> gather(const T& own) const {
    return group_ != nullptr ? group_->gather(own) : std::vector{own};
  }
  void wait_for_all() const {
    if (group_ != nullptr) group_->wait_for_all();
  }
  double sum(double own) const;
  // Rank 0's.
  bool decide(bool own) const {
    return group_ == nullptr ? own : group_->gather(own ? 1 : 0)[0] == 1;
  }
  // Throws, and names the first rank and setting that differ from rank 0's.
  void require_same(const std::map<std::string, std::string>& settings,
                    std::string_view remedy) const;

  struct Losses {
    float sum;
    float of_first;
  };
  // Also makes a stop signal to any replica stop them all after this step.
  Losses end_step(float loss, double exchange_seconds);
  void restart_clock();
  // Leaves the time since the last step out.
  void resume_clock() { clock_ = {}; }
  StepCosts step_costs() const;

 private:
  struct Times {
    double busy = 0;
    double exchange = 0;
  };

  Group* group_;
  Stopwatch clock_;
  Times times_;
  int64_t steps_ = 0;
};

}  // namespace enginebench
