#pragma once

#include <vector>

#include "backends/cpu/threads/schedule.h"
#include "core/stopwatch.h"

namespace enginebench::cpu {

// When each thread worked on which stage, in the last run of a plan.
class Timeline {
 public:
  struct Span {
    const Stage* stage;
    double start;
    double end;
  };

  explicit Timeline(int threads) : threads_(threads) {}

  void restart() {
    for (Thread& thread : threads_) thread.spans.clear();
    clock_ = {};
  }
  double now() const { return clock_.seconds(); }
  // Chunks of one stage that follow each other become one span.
  void add(int thread, const Stage& stage, double start) {
    std::vector<Span>& spans = threads_[thread].spans;
    if (spans.empty() || spans.back().stage != &stage) spans.push_back({&stage, start, start});
    spans.back().end = now();
  }

  int threads() const { return static_cast<int>(threads_.size()); }
  const std::vector<Span>& spans_of(int thread) const { return threads_[thread].spans; }

 private:
  struct alignas(64) Thread {
    std::vector<Span> spans;
  };
  std::vector<Thread> threads_;
  Stopwatch clock_;
};

}  // namespace enginebench::cpu
