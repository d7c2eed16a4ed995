#pragma once

#include "tools/results/run_groups.h"
#include "tools/results/table.h"

namespace enginebench {

struct Comparisons {
  Json list = Json::array();  // the `comparisons` of a document
  std::vector<std::string> unmatched;
  // Why B cannot pass for A at any speed: it lacks a row, failed in one, or did other work.
  std::vector<std::string> mismatches;
  std::set<std::string> matched_by;  // the settings that vary within a side
};

// Pairs the groups that agree in the settings which vary within a side.
Comparisons compare_groups(const RunGroups& a, const RunGroups& b, bool took_turns, double margin);

Table comparison_table(const Json& comparisons);
// Has no rows unless both sides of a comparison tell their latency.
Table latency_table(const Json& comparisons);
// The sides' labels and dates. Has no rows if they have no label and are of one day.
Table origin_table(const Json& comparisons);
// What differs in the settings and hosts, each named once.
Table difference_table(const Json& comparisons);

}  // namespace enginebench
