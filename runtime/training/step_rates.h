#pragma once

#include <span>
#include <vector>

namespace enginebench {

// The figures of a step line, over all steps so far, as tf_cnn_benchmarks defines them.
class StepRates {
 public:
  // With a `forgetting` above 0, each step's time weighs that share less than the next one's.
  explicit StepRates(double batch, double forgetting = 0) : batch_(batch), kept_(1 - forgetting) {}

  // Takes the steps that it has not seen yet from the list of all.
  void catch_up(std::span<const double> step_seconds);

  double mean() const;         // the batch over the mean time, which is not the mean rate
  double uncertainty() const;  // the standard error of the rates
  double jitter() const;       // their median absolute deviation, scaled to a standard deviation

 private:
  double nth_deviation(double centre, size_t rank) const;

  double batch_;
  double kept_;
  double seconds_ = 0;
  double steps_ = 0;
  double mean_rate_ = 0;
  double squared_deviations_ = 0;
  std::vector<double> sorted_rates_;  // so that a line stays cheap after a million steps
};

}  // namespace enginebench
