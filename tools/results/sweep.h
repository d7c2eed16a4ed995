#pragma once

#include <functional>

#include "tools/results/result_file.h"
#include "tools/results/table.h"

namespace enginebench {

// One combination of settings.
struct SweepRow {
  std::vector<std::pair<std::string, std::string>> varied;  // flags and values that tell it apart
  std::vector<std::string> arguments;                       // all that bench gets
};

// Runs each row once, then each again, so that a host's drift falls on all alike.
class Sweep {
 public:
  Sweep(std::vector<SweepRow> rows, int64_t repeats);

  // Takes over the runs of an earlier document. Throws if one is of no row here.
  void adopt(const Json& earlier, const std::string& name);

  struct Observer {
    std::function<void(double share_done)> ran;
    std::function<void(const std::string&)> warned;
  };
  // Ends early on a stop signal. A row that fails is not tried again.
  void run(const std::string& program, const Observer& observer);

  // The `rows` and `runs` of a sweep's document.
  Json rows_json() const;
  const Json& runs_json() const { return runs_; }
  // Of the first row, if none has run.
  std::optional<ExitCode> total_failure() const;

 private:
  struct Row : SweepRow {
    std::string id;
    std::vector<double> rates = {};
    double workers = 0;  // GPUs, or threads of the CPU
    Json first_run = {};
    std::optional<Error> failure = {};
  };
  void add_run(Row& row, Json run);

  std::vector<Row> rows_;
  int64_t repeats_;
  Json runs_ = Json::array();
};

// With the intervals' ends in columns of their own, if `for_programs`.
Table sweep_table(const Json& rows, bool for_programs = false);

}  // namespace enginebench
