#include "backends/cuda/tuner.h"

#include <algorithm>
#include <cmath>

namespace enginebench::cuda {

double Tuner::seconds_of(const Launch& launch) const {
  start_.record(stream_);
  launch();
  end_.record(stream_);
  end_.wait();
  return end_.seconds_since(start_);
}

CapturedGraph Tuner::capture(const Launch& launch) const {
  try {
    return {stream_, launch};
  } catch (const Error& error) {
    throw LibraryError(error.what());  // the plan may be to blame
  }
}

double Tuner::measure(const Launch& launch, double best_so_far) const {
  constexpr double kShort = 200e-6;
  constexpr int kRepeats = 8;
  const double once = seconds_of(launch);
  if (once > kShort) return once > 2 * best_so_far ? once : std::min(once, seconds_of(launch));

  const Launch repeat = [&] {
    for (int i = 0; i < kRepeats; ++i) launch();
  };
  if (!options_.cuda_graph) return std::min(seconds_of(repeat), seconds_of(repeat)) / kRepeats;
  // The time of a short launch is mostly the host's, which a step's graph does not pay.
  const CapturedGraph graph = capture(repeat);
  const Launch replay = [&] { graph.replay(stream_); };
  return std::min(seconds_of(replay), seconds_of(replay)) / kRepeats;
}

std::optional<std::string> Tuner::attempt(const std::function<void()>& work) const {
  try {
    work();
    return std::nullopt;
  } catch (const LibraryError& error) {
    stream_.wait();  // throws if the device came to harm
    return error.what();
  }
}

const Candidate& Tuner::choose(const std::string& product, const std::vector<Source>& sources,
                               const Prepare& prepare, const Candidate& last_resort) {
  if (const auto known = chosen_.find(product); known != chosen_.end()) return known->second;

  std::optional<Candidate> best;
  double best_seconds = INFINITY;
  std::string refusal = "no faster engine takes it";
  for (const Source& source : sources) {
    std::vector<Candidate> candidates;
    refusal = attempt([&] { candidates = source(); }).value_or(refusal);
    for (const Candidate& candidate : candidates) {
      // Timing could choose another the next time, which would round otherwise.
      if (best && options_.deterministic) break;
      if (best && candidate.is_slow) continue;
      refusal = attempt([&] {
                  const Launch launch = prepare(candidate);
                  launch();  // which also loads its code
                  stream_.wait();
                  const double seconds = options_.deterministic ? 0 : measure(launch, best_seconds);
                  if (seconds >= best_seconds) return;
                  if (options_.cuda_graph) capture(launch);
                  best = candidate;
                  best_seconds = seconds;
                }).value_or(refusal);
    }
  }
  if ((!best || best->is_slow) && options_.warn) {
    options_.warn(fmt::format("the {} runs on a slow kernel, so this run understates the GPU: {}",
                              product, refusal));
  }
  return chosen_[product] = best.value_or(last_resort);
}

}  // namespace enginebench::cuda
