#pragma once

#include <map>
#include <set>

#include "runtime/training/latency.h"
#include "tools/results/result_file.h"

namespace enginebench {

// Independent runs with the same settings.
struct RunGroup {
  using Values = std::map<std::string, std::string>;
  Values settings;
  Values host;                   // as the first run saw it
  std::string parameters;        // their number, if the runs tell
  Json origin = Json::object();  // the first run's `label` and `date`, if it has them
  std::vector<double> rates;
  std::vector<Latency> latencies;  // of the runs that tell
  bool was_interrupted = false;    // one of the runs, at least
  bool diverged = false;
  std::string failure;  // why a further repeat gave no rate

  // A job's workers may each have a file. The nth run of each is then part of the nth job.
  std::map<int64_t, int64_t> runs_by_rank;
  int64_t jobs_with_ranks = 0;
};

struct RunGroups {
  std::vector<RunGroup> list;                 // in the order of their first runs
  std::map<RunGroup::Values, size_t> places;  // in it, by their settings
  std::set<RunGroup::Values> unfinished;      // a log's runs that have no total, by their settings
  std::vector<std::string> notes;
};

// Puts each run of a bench, sweep or log into its group. A score has a group for each of its two
// figures, in which each round is a run.
void add_runs(const Json& result, const std::string& name, RunGroups& groups);

// Throws for a sweep in which no row ran, and for a score that has no figures.
void require_a_run(const Json& result, const std::string& name);

// Of a result whose settings are to be run again. Throws if a gate at that many percent could not
// judge against them, and warns if it could hardly.
RunGroups baseline_runs(const Json& result, const std::string& name, std::optional<double> percent,
                        const Notify& note);

}  // namespace enginebench
