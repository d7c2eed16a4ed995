#include "core/group.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include "core/stopwatch.h"

namespace enginebench {
namespace {

void sleep_for(double seconds) {
  std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
}

}  // namespace

void Group::wait_until(const std::function<bool()>& is_done, const Awaited& awaited) {
  constexpr double kSpinSeconds = 0.02;
  const Stopwatch watch;
  double waited = 0;
  for (double last = 0; !is_done();) {
    // A longer gap means that this process was suspended, most likely with the whole job.
    const double now = watch.seconds();
    waited += std::min(now - last, 1.0);
    last = now;
    if (waited > timeout_seconds_) give_up(awaited);
    attend();
    waited < kSpinSeconds ? std::this_thread::yield() : sleep_for(5e-5);
  }
}

void Group::give_up(const Awaited& awaited) {
  constexpr double kRollCallSeconds = 2;
  begin_roll_call();
  for (const Stopwatch watch; watch.seconds() < kRollCallSeconds; sleep_for(1e-3)) attend();
  const std::vector<int> absent = absent_ranks();
  if (absent.empty()) {
    fail(unavailable("all ranks have waited {:g} s for {}; {}, or raise --replica_timeout",
                     timeout_seconds_, awaited.what, awaited.remedy));
  }
  fail(
      unavailable("rank {} gave no answer for {:g} s, so it hangs or is far slower; --resume goes "
                  "on from the last checkpoint, and --replica_timeout allows more time",
                  fmt::join(absent, " and rank "), timeout_seconds_));
}

void Group::fail(const Error& error) {
  // Time for a lower rank with the same error to end the job first.
  if (rank_ > 0) sleep_for(1 + 0.2 * std::min(rank_, 10));
  const std::string who = rank_ > 0 ? fmt::format("rank {} reports: ", rank_) : "";
  std::fprintf(stderr, "enginebench: error: %s%s\n", who.c_str(), error.what());
  end_job(error.code());
  std::_Exit(static_cast<int>(error.code()));
}

}  // namespace enginebench
