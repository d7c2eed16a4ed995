#pragma once

#include <optional>

#include "tools/doctor/facts.h"

// Why one host trains a model slower than another.
namespace enginebench::doctor {

// Each figure is one short run, so a smaller ratio may well be noise.
inline constexpr double kNoticeable = 1.25;

struct HostTraining {
  const Facts& facts;
  const TrainingRate& rate;
};

struct Cause {
  const char* id;  // contention, arithmetic, memory, host_cost or gpu
  const char* words;
  std::string evidence;  // about the slower host, such as "has 2.0 times less"
};

// Of the causes that could account for half of the lost time or more, the nearest in size.
std::optional<Cause> cause_of_gap(const HostTraining& slow, const HostTraining& fast, bool on_gpu);

}  // namespace enginebench::doctor
