#pragma once

#include <sys/types.h>

#include <memory>

#include "backends/cpu/threads/workers.h"

namespace enginebench::cpu {

// Runs schedules, one at a time, with denormals flushed to zero. The caller is thread 0. It takes
// whatever tasks the others leave, and returns once all are done, without waiting for a worker that
// has none. Workers start with the first schedule that can use them.
class Team {
 public:
  explicit Team(const CpuOptions& options)
      : threads_(options.threads), pinned_cores_(options.pinned_cores) {}
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  ~Team() { dismiss_workers(); }

  int threads() const { return threads_; }

  // Stages with their schedule. They and the team must outlive it.
  class Plan {
   public:
    Plan(Team& team, std::span<const Stage> stages, Overlap overlap)
        : team_(team), stages_(stages), progress_({stages, team.threads_, overlap}, team.bell_) {}
    Plan(const Plan&) = delete;
    Plan& operator=(const Plan&) = delete;
    ~Plan();

    // Adds each stage's time to its node's entry, unless `timings` is empty. That needs a plan
    // without overlap.
    void run(const StepInputs& inputs, std::span<OpTiming> timings = {},
             Timeline* timeline = nullptr);
    // Of the last run.
    double exchange_seconds() const { return exchange_seconds_; }

   private:
    void run_alone(const StepInputs& inputs, std::span<OpTiming> timings, Timeline* timeline);
    void run_together(const StepInputs& inputs, std::span<OpTiming> timings, Timeline* timeline);

    Team& team_;
    std::span<const Stage> stages_;
    Progress progress_;
    double exchange_seconds_ = 0;
  };

 private:
  Workers& workers_for(int threads);
  void dismiss_workers();

  Bell bell_;
  int threads_;
  std::vector<int> pinned_cores_;
  std::unique_ptr<Workers> workers_;
  pid_t workers_process_ = 0;
};

}  // namespace enginebench::cpu
