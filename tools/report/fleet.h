#pragma once

#include <map>

#include "tools/results/result_file.h"
#include "tools/results/statistics.h"

// Many results side by side: which measure the same, and which stand out.
namespace enginebench::report {

// One figure of one result.
struct Reading {
  std::string name;           // its label, or else its file's name
  std::string hardware;       // hosts with the same should be equally fast
  std::string setup;          // the hardware as the run used it
  std::optional<double> day;  // since 1970
  Estimate estimate;
  std::string trouble = {};  // the first that the run itself found
  std::string oddity = {};   // set by `mark_oddities`
  bool is_slow = false;
};

// By what they measure, such as "Training score". Within each, the oldest is first.
using Readings = std::map<std::string, std::vector<Reading>, std::greater<>>;

// Only scores and results of bench have any.
void add_readings(const Json& result, const std::string& file_stem, Readings& readings);

// The latest of each name, the best first.
std::vector<const Reading*> latest_readings(const std::vector<Reading>& readings);

// Marks each latest reading that is far from those of its kind of host, or from its own earlier
// ones.
void mark_oddities(std::vector<Reading>& readings);

}  // namespace enginebench::report
