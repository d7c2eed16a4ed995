#pragma once

#include <atomic>
#include <exception>
#include <optional>

#include "backends/cpu/threads/bell.h"
#include "backends/cpu/threads/schedule.h"
#include "backends/cpu/threads/timeline.h"

namespace enginebench::cpu {

// How far the threads have come through a schedule. Each run is a round. A job whose predecessors
// are done is added to a list, which every thread walks at its own pace, taking what chunks are
// left. Counters only grow, so none needs a reset, and a thread that wakes up in a round that is
// over finds nothing to take.
class Progress {
 public:
  struct alignas(8) Ready {
    int job;
    int announcer;  // the thread that finished its last predecessor
  };

  Progress(Schedule schedule, Bell& bell);

  const Schedule& schedule() const { return schedule_; }
  uint64_t round() const { return round_; }

  // For thread 0. Unless `timings` is empty, each stage adds the time since the one before to its
  // node's entry, so stages must not overlap. `timeline` may be null.
  void begin_round(const StepInputs& inputs, std::span<OpTiming> timings, Timeline* timeline);
  void release_first_jobs() { finish(Schedule::kStart, round_, 0); }
  // What a task threw in this round. The tasks after it were skipped.
  void rethrow();

  // The list's entry at that position, once it is there. The last is the schedule's end.
  std::optional<Ready> ready(uint64_t round, int position) const;
  // Runs chunks of the job of that index, which is ready, until none is left to take.
  void help(int index, uint64_t round, int thread);

 private:
  struct Counters {
    alignas(64) std::atomic<uint64_t> predecessors_done = 0;
    std::atomic<uint64_t> chunks_done = 0;
    int next_small = 0;  // in the queue of the thread that made it ready
    alignas(64) std::atomic<uint64_t> all_taken_in = 0;  // a round; it only saves a search
  };

  uint64_t run_share(int index, int share, uint64_t round, int thread);
  void run_tasks(const Stage& stage, Range tasks, int thread);
  void finish(int index, uint64_t round, int thread);
  void announce(int job, uint64_t round, int thread);

  Schedule schedule_;
  Bell& bell_;
  std::vector<Counters> counters_;
  size_t row_length_;
  std::vector<std::atomic<uint64_t>> chunks_taken_;  // a row for each thread, an entry for each job
  struct Entry {
    std::atomic<uint64_t> round = 0;
    std::atomic<Ready> ready;
  };
  std::vector<Entry> list_;
  std::atomic<bool> has_failed_ = false;
  std::exception_ptr failure_;

  alignas(128) std::atomic<uint64_t> round_ = 0;
  StepInputs inputs_;
  std::span<OpTiming> timings_;
  Timeline* timeline_ = nullptr;
  alignas(128) std::atomic<int> list_length_ = 0;
  Stopwatch lap_;
};

}  // namespace enginebench::cpu
