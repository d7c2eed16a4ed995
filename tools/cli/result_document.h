#pragma once

#include "tools/cli/options.h"
#include "tools/cli/replica_summary.h"
#include "tools/results/result_file.h"

namespace enginebench::cli {

Json host_json();
// Now, in UTC, such as 2026-01-31T09:30:00Z.
std::string date_and_time();
// `tokens` are those of an example, or 0.
Json epoch_json(const EpochResult& epoch, double tokens);

// The losses of all epochs, also those before a resume.
Json history_json(const TrainingProgress& progress);

// The JSON form of a command's result. It starts with the keys that every result has.
class ResultDocument {
 public:
  explicit ResultDocument(const Options& options);

  void add_device(const Device& device);
  // The device, the settings, the memory and the profile of a run.
  void add_run(const Device& device, const Session& session, const std::vector<OpTiming>& profile);
  Json& operator[](const char* key) { return json_[key]; }

  // After add_run, whose figures of one replica it replaces.
  void add_replicas(const ReplicaSummary& summary);
  void add_data(const DataReport& report);

  void add(const Json& keys) { json_.update(keys); }

  const Json& whole();
  std::string text();
  // Does nothing without --json, or for a replica other than the first.
  void write(Console& console);
  // The same, and it honours --format=json.
  void print_and_write(Console& console);

 private:
  const Options& options_;
  Json json_;
};

}  // namespace enginebench::cli
