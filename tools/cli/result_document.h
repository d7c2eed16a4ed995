#pragma once

#include "tools/cli/options.h"
#include "tools/cli/replica_summary.h"
#include "tools/results/result_file.h"

namespace enginebench::cli {

Json host_json();
// `tokens` are those of an example, or 0.
Json epoch_json(const EpochResult& epoch, double tokens);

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

  std::string text();
  // Does nothing without --json, or for a replica other than the first.
  void write(Console& console);

 private:
  const Options& options_;
  Json json_;
};

}  // namespace enginebench::cli
