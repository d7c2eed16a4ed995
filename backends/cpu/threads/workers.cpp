#include "backends/cpu/threads/workers.h"

#include <cmath>
#include <utility>

#include "backends/cpu/denormals.h"
#include "backends/cpu/openmp_scope.h"
#include "backends/cpu/threads/placement.h"
#include "backends/cpu/threads/thread_clock.h"
#include "core/error.h"

namespace enginebench::cpu {

// Where one worker's time has gone since its last report.
class Workers::Timesheet {
 public:
  // The thread's own clock takes a system call, so it is read only this often.
  bool is_due() const { return watch_.seconds() > 500e-6; }

  Contention::Report report(double delay) {
    const double elapsed = watch_.lap();
    const double before = std::exchange(on_core_, thread_cpu_seconds());
    const double awake = elapsed - std::exchange(asleep, 0);
    // A clock that only counts whole ticks, as in some sandboxes, would show losses that are none.
    const bool is_coarse = std::llround(1e6 * (on_core_ - before)) % 1000 == 0;
    const double lost = is_coarse ? 0 : std::max(awake - (on_core_ - before), 0.0);
    return {awake, lost, std::exchange(working, 0), delay};
  }

  double working = 0;
  double asleep = 0;
  Contention contention;

 private:
  Stopwatch watch_;
  double on_core_ = thread_cpu_seconds();
};

Workers::Workers(int threads, const std::function<std::vector<int>(int)>& cores_of, Bell& bell)
    : bell_(bell), delays_(threads) {
  threads_.reserve(threads);
  try {
    for (int thread = 1; thread < threads; ++thread) {
      const std::vector<int> cores = cores_of(thread);
      threads_.emplace_back([this, thread, cores] { serve(thread, cores); });
      confine(threads_.back().native_handle(), cores);
    }
  } catch (const std::system_error& error) {
    stop();
    throw unavailable("the system refused thread {} of {} ({}); use a smaller --threads",
                      threads_.size() + 2, threads, error.what());
  }
}

void Workers::stop() {
  {
    const std::scoped_lock lock(mutex_);
    is_stopping_ = true;
  }
  stop_signal_.notify_all();
  offer(nullptr);
  for (std::thread& thread : threads_) thread.join();
}

void Workers::offer(Progress* progress) {
  offered_.store(progress, std::memory_order_release);
  ++offers_;
  bell_.ring();
}

void Workers::serve(int thread, const std::vector<int>& cores) {
  const FlushDenormals flush;
  const OpenMpScope no_threads_in_onednn(1);
  // Again, as LLVM's OpenMP resets the mask of a thread that it meets.
  confine(pthread_self(), cores);
  Timesheet timesheet;
  for (uint64_t offer = 0;;) {
    timesheet.asleep += bell_.wait_until([&] { return offers_ != offer; }).asleep;
    offer = offers_;
    if (is_stopping_) return;
    Progress* progress = offered_;
    if (progress != nullptr && thread < progress->schedule().threads)
      follow(*progress, offer, thread, timesheet);
  }
}

void Workers::follow(Progress& progress, uint64_t offer, int thread, Timesheet& timesheet) {
  const Schedule& schedule = progress.schedule();
  const uint64_t round = progress.round();
  for (int position = 0; offers_ == offer; ++position) {
    if (timesheet.is_due()) {
      const double pause =
          timesheet.contention.pause_after(timesheet.report(delays_[thread].seconds.exchange(0)),
                                           std::max(schedule.threads - 1 - standing_back_, 1));
      if (pause > 0) {
        stand_back(pause);
        timesheet.report(delays_[thread].seconds.exchange(0));  // the pause itself says nothing
      }
    }
    std::optional<Progress::Ready> ready;
    timesheet.asleep += bell_
                            .wait_until([&] {
                              ready = progress.ready(round, position);
                              return ready || offers_ != offer;
                            })
                            .asleep;
    if (!ready || ready->job == schedule.end()) return;
    if (schedule.jobs[ready->job].is_for_thread_0) continue;
    const Stopwatch watch;
    progress.help(ready->job, round, thread);
    timesheet.working += watch.seconds();
  }
}

void Workers::stand_back(double seconds) {
  ++standing_back_;
  std::unique_lock lock(mutex_);
  stop_signal_.wait_for(lock, std::chrono::duration<double>(seconds),
                        [&] { return is_stopping_.load(); });
  --standing_back_;
}

}  // namespace enginebench::cpu
