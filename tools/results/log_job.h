#pragma once

#include <map>
#include <set>

#include "tools/results/log_line.h"

namespace enginebench {

// The lines that the processes of one job printed. Each rank of Horovod, and each distributed
// worker, prints a header, its own steps, and a total for the whole job. Together they are one run.
class LogJob {
 public:
  // Whether the line is the first of the next job.
  bool ends_before(const LogLine& line) const;
  void add(const LogLine& line);

  // Whether `next` is only more processes of this job, whose output was kept apart.
  bool has_other_ranks_in(const LogJob& next) const;
  // Whether it may be so, where no line names its rank.
  bool agrees_with(const LogJob& next) const;
  void absorb(const LogJob& other);

  bool is_finished() const { return !totals_.empty(); }
  // It started a run, and never printed the total.
  bool is_cut_short() const;
  // Those that print, as far as the header, the rates or the number of lines show. At least 1.
  int64_t processes() const;

  // The keys of a bench document that the lines tell, and `ranks` and `notes` if there are any.
  Json run() const;

 private:
  struct Process {
    bool has_model = false;
    int64_t last_step = 0;
    bool has_total = false;
  };

  bool has_results() const { return is_finished() || last_step_ > 0; }
  int64_t header_number(const char* key) const;
  int64_t workers_by_rates() const;
  int64_t replicas() const;
  // The processes that train together.
  int64_t workers() const;
  const std::set<int64_t>& ranks() const { return tasks_.empty() ? tags_ : tasks_; }
  // Of bench, where only one rank prints.
  bool is_ours() const { return header_.value("version", "") == "enginebench"; }
  bool uses_horovod() const { return header_.value("variable_update", "") == "horovod"; }
  void note_loss(int64_t step, double loss);
  void add_mode_and_losses(Json& run) const;
  void add_rate(Json& run) const;

  Json header_ = Json::object();
  std::map<int64_t, Process> tagged_;
  std::set<int64_t> tags_;   // of the totals
  std::set<int64_t> tasks_;  // of distributed workers, from their devices
  bool serves_ = false;
  bool has_accuracy_ = false;
  int64_t last_step_ = 0;
  int64_t lines_of_last_step_ = 0;
  double step_rate_ = 0;  // of one process, at that step
  std::map<int64_t, double> losses_;
  std::vector<double> totals_;
};

}  // namespace enginebench
