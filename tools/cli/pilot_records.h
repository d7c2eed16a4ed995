#pragma once

#include <array>

#include "tools/cli/result_document.h"

namespace enginebench::cli {

// As the car makes them from one row of a pilot's outputs.
std::array<double, 2> steering_and_throttle(const DataSpec& pilot, std::span<const float> row);

// A pilot's answers beside what the driver did, for the JSON that `report` draws.
class PilotRecords {
 public:
  // Throws if they would not fit in memory.
  PilotRecords(const Run& run, const ImageList& frames);

  // In the order of the frames.
  void add(std::span<const float> rows);
  // After `files`, whose names it repeats.
  void finish(ResultDocument& document) const;

 private:
  Json record_of(size_t frame) const;

  DataSpec pilot_;
  int64_t row_width_;
  const ImageList& frames_;
  std::vector<std::array<double, 2>> answers_;
};

}  // namespace enginebench::cli
