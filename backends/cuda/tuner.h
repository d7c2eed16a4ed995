#pragma once

#include <map>
#include <optional>

#include "backends/cuda/libraries/candidate.h"
#include "backends/cuda/plugin.h"

namespace enginebench::cuda {

// Chooses among the ways to compute a product by running them, once for each kind of product.
class Tuner {
 public:
  using Source = std::function<std::vector<Candidate>()>;
  // All of a node's work, with that candidate's product.
  using Prepare = std::function<Launch(const Candidate&)>;

  Tuner(const Stream& stream, const GpuOptions& options) : stream_(stream), options_(options) {}

  // The winner has run once, as it must have before a capture, and can be captured.
  // `last_resort` wins, with a warning, if nothing else runs.
  const Candidate& choose(const std::string& product, const std::vector<Source>& sources,
                          const Prepare& prepare, const Candidate& last_resort);

 private:
  double seconds_of(const Launch& launch) const;
  CapturedGraph capture(const Launch& launch) const;
  double measure(const Launch& launch, double best_so_far) const;
  // Returns the library's words, if it failed and the device is none the worse.
  std::optional<std::string> attempt(const std::function<void()>& work) const;

  const Stream& stream_;
  const GpuOptions& options_;
  Event start_{Event::Use::timing};
  Event end_{Event::Use::timing};
  std::map<std::string, Candidate> chosen_;
};

}  // namespace enginebench::cuda
