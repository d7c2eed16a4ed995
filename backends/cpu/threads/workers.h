#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "backends/cpu/threads/contention.h"
#include "backends/cpu/threads/progress.h"

namespace enginebench::cpu {

// Threads 1 and up of a team. They help with whichever round was offered last, as far as they have
// a core to do so. Nothing depends on their coming.
class Workers {
 public:
  // Each may run on the cores that `cores_of` gives for its number.
  Workers(int threads, const std::function<std::vector<int>(int)>& cores_of, Bell& bell);
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  ~Workers() { stop(); }

  int threads() const { return static_cast<int>(delays_.size()); }

  // They may look at `progress` until they are destroyed, long after its round.
  void offer(Progress* progress);
  // Tells a worker that thread 0 has waited for it.
  void blame(int thread, double seconds) { delays_[thread].seconds += seconds; }

 private:
  struct alignas(128) Delay {
    std::atomic<double> seconds = 0;
  };
  class Timesheet;

  void serve(int thread, const std::vector<int>& cores);
  void follow(Progress& progress, uint64_t offer, int thread, Timesheet& timesheet);
  void stand_back(double seconds);
  void stop();

  Bell& bell_;
  std::vector<Delay> delays_;
  std::vector<std::thread> threads_;
  std::atomic<int> standing_back_ = 0;
  std::mutex mutex_;
  std::condition_variable stop_signal_;
  alignas(128) std::atomic<uint64_t> offers_ = 0;
  std::atomic<Progress*> offered_ = nullptr;
  std::atomic<bool> is_stopping_ = false;
};

}  // namespace enginebench::cpu
