#pragma once

#include <map>

#include "runtime/results/result_file.h"
#include "runtime/results/table.h"

namespace enginebench {

// Independent runs with the same settings.
struct RunGroup {
  using Values = std::map<std::string, std::string>;
  Values settings;
  Values host;  // as the first run saw it
  std::vector<double> rates;
};

struct RunGroups {
  std::vector<RunGroup> list;                 // in the order of their first runs
  std::map<RunGroup::Values, size_t> places;  // in it, by their settings
};

// Puts each run of a bench, sweep or log into its group.
void add_runs(const Json& result, const std::string& name, RunGroups& groups);

struct Comparisons {
  Json list = Json::array();  // the `comparisons` of a document
  std::vector<std::string> unmatched;
};

// Pairs the groups that agree in the settings which vary within a side. Throws if none do.
Comparisons compare_groups(const std::vector<RunGroup>& a, const std::vector<RunGroup>& b,
                           bool took_turns, double margin);

Table comparison_table(const Json& comparisons);
// What differs in the settings and hosts, each named once.
Table difference_table(const Json& comparisons);

}  // namespace enginebench
