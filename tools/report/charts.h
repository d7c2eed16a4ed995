#pragma once

#include <string>
#include <vector>

#include "tools/results/statistics.h"

// Bars and confusion matrices, under a heading. A chart with nothing to draw is left out.
namespace enginebench::report {

struct Bar {
  std::string label;
  Estimate estimate;
  bool is_odd = false;
};

// The bars start at 0. A dashed line stands at `mark`, unless that is 0.
std::string bar_chart(const std::string& title, const std::vector<Bar>& bars, double mark = 0);

// `counts` has a row for each label and a column for each answer, in the order of the names. A
// cell's shade is its share of its row.
std::string confusion_chart(const std::vector<std::string>& names,
                            const std::vector<std::vector<double>>& counts);

}  // namespace enginebench::report
