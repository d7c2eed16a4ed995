#include "backends/cpu/threads/progress.h"

#include <utility>

namespace enginebench::cpu {

constexpr auto kRelaxed = std::memory_order_relaxed;

Progress::Progress(Schedule schedule, Bell& bell)
    : schedule_(std::move(schedule)),
      bell_(bell),
      counters_(schedule_.jobs.size()),
      row_length_(schedule_.jobs.size() + 16),  // rows share no cache line
      chunks_taken_(row_length_ * schedule_.threads),
      list_(schedule_.jobs.size()) {}

void Progress::begin_round(const StepInputs& inputs, std::span<OpTiming> timings,
                           Timeline* timeline) {
  inputs_ = inputs;
  timings_ = timings;
  timeline_ = timeline;
  if (!timings.empty()) lap_ = {};
  list_length_.store(0, kRelaxed);
  ++round_;
}

void Progress::rethrow() {
  if (!has_failed_) return;
  has_failed_ = false;
  std::rethrow_exception(std::exchange(failure_, nullptr));
}

std::optional<Progress::Ready> Progress::ready(uint64_t round, int position) const {
  const Entry& entry = list_[position];
  if (entry.round != round) return std::nullopt;
  const Ready ready = entry.ready;
  // A later round may have written over it meanwhile, but has then begun.
  return round_ == round ? std::optional(ready) : std::nullopt;
}

void Progress::help(int index, uint64_t round, int thread) {
  const Job& job = schedule_.jobs[index];
  Counters& counters = counters_[index];
  const int own = schedule_.own_share(job, thread);
  for (int visit = 0; visit < job.shares; ++visit) {
    if (visit > 0 && counters.all_taken_in.load(kRelaxed) >= round) return;
    const uint64_t done = run_share(index, (own + visit) % job.shares, round, thread);
    if (done > 0 && counters.chunks_done.fetch_add(done) + done == round * job.chunks) {
      finish(index, round, thread);
      break;
    }
  }
  counters.all_taken_in.store(round, kRelaxed);
}

uint64_t Progress::run_share(int index, int share, uint64_t round, int thread) {
  const Job& job = schedule_.jobs[index];
  const size_t first_owner = ceil_div(share * schedule_.threads, job.shares);
  std::atomic<uint64_t>& taken = chunks_taken_[first_owner * row_length_ + index];
  const uint64_t first = (round - 1) * job.chunks_in(share);
  const uint64_t end = round * job.chunks_in(share);
  uint64_t done = 0;
  for (uint64_t next = taken.load(kRelaxed); next < end;) {
    if (!taken.compare_exchange_weak(next, next + 1, kRelaxed)) continue;
    run_tasks(*job.stage, job.tasks_of(share, static_cast<int64_t>(next - first)), thread);
    ++done;
    ++next;
  }
  return done;
}

void Progress::run_tasks(const Stage& stage, Range tasks, int thread) {
  if (has_failed_.load(kRelaxed)) return;
  try {
    const double start = timeline_ != nullptr ? timeline_->now() : 0;
    for (int64_t i = 0; i < tasks.count; ++i)
      stage.run({stage.runs_backwards ? tasks.end() - 1 - i : tasks.first + i, thread, inputs_});
    if (timeline_ != nullptr) timeline_->add(thread, stage, start);
  } catch (...) {
    if (!has_failed_.exchange(true)) failure_ = std::current_exception();
  }
}

// The small jobs that become ready queue up behind this one.
void Progress::finish(int index, uint64_t round, int thread) {
  for (int last = index;;) {
    const Job& job = schedule_.jobs[index];
    if (!timings_.empty() && job.stage != nullptr) timings_[job.stage->node].seconds += lap_.lap();
    for (const int next : job.successors) {
      const int needed = schedule_.jobs[next].predecessors;
      if (needed > 1 && ++counters_[next].predecessors_done != round * needed) continue;
      if (schedule_.jobs[next].is_small) {
        last = counters_[last].next_small = next;
      } else {
        announce(next, round, thread);
      }
    }
    if (index == last) return;
    index = counters_[index].next_small;
    const Stage& small = *schedule_.jobs[index].stage;
    run_tasks(small, {0, small.tasks}, thread);
  }
}

void Progress::announce(int job, uint64_t round, int thread) {
  Entry& entry = list_[list_length_.fetch_add(1, kRelaxed)];
  entry.ready.store({job, thread}, std::memory_order_release);
  entry.round = round;
  bell_.ring();
}

}  // namespace enginebench::cpu
