#pragma once

#include "tools/doctor/facts.h"

namespace enginebench::doctor {

struct Measurement {
  enum class Part { arithmetic, memory, host_cost, gpu, training, input };
  Part part;
  std::string name;
  double value;
  std::string unit;
  bool is_time = false;         // so that less is better
  double share_of_ceiling = 0;  // for training
};

// Those that were taken, in the order in which they are shown.
std::vector<Measurement> list_measurements(const Facts& facts);

// Two hosts side by side.
struct Contrast {
  struct Row {
    Measurement here;
    double there;
    double speed_ratio;  // this host's over the other's
  };
  std::vector<Row> rows;
  std::string cause;  // the id of a Cause, unexplained or none
  std::vector<std::string> explanation;
};

Contrast contrast(const Facts& here, const Facts& there);

}  // namespace enginebench::doctor
