#pragma once

#include <nlohmann/json.hpp>

#include "tools/cli/invocation.h"

namespace enginebench::cli {

using Json = nlohmann::ordered_json;

// The JSON form of a command's result. It starts with the keys that every result has.
class ResultDocument {
 public:
  explicit ResultDocument(const Options& options);

  void add_device(const Backend& backend);
  // The device, the settings, the memory and the profile of a run.
  void add_run(const Backend& backend, const Session& session,
               const std::vector<OpTiming>& profile);
  Json& operator[](const char* key) { return json_[key]; }

  // Does nothing without --json.
  void add_skipped(const DataReport& report);
  void write(Console& console);

 private:
  const Options& options_;
  Json json_;
};

}  // namespace enginebench::cli
