#include "tools/results/log_job.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace enginebench {
namespace {

// Ranks wait for each other at every step, so their totals are far closer than those of two runs.
bool is_same_total(double total, double other) { return std::abs(total / other - 1) <= 0.0005; }

}  // namespace

bool LogJob::ends_before(const LogLine& line) const {
  using Kind = LogLine::Kind;
  const auto known = line.rank ? tagged_.find(*line.rank) : tagged_.end();
  const Process own = known != tagged_.end() ? known->second : Process();
  switch (line.kind) {
    case Kind::version:
      return has_results();
    case Kind::header:
      if (!line.fields.contains("model")) return is_finished();
      return has_results() || own.has_model ||
             header_.value("model", line.fields["model"]) != line.fields["model"];
    case Kind::step:
      if (line.rank) return own.has_total || line.step <= own.last_step;
      // One rank's last step may come after another's total.
      return is_finished() && (line.step < last_step_ || std::ssize(totals_) >= processes());
    case Kind::total:
      if (own.has_total || !is_finished() || header_.contains("model")) return own.has_total;
      // A rank that the last job lacked may be the first of a larger job to end.
      if (line.rank) return line.images_per_sec > 1.5 * totals_.back();
      return std::ssize(totals_) >= processes() &&
             !is_same_total(line.images_per_sec, totals_.back());
    default:
      return false;
  }
}

void LogJob::add(const LogLine& line) {
  using Kind = LogLine::Kind;
  Process untagged;
  Process& own = line.rank ? tagged_[*line.rank] : untagged;
  if (line.rank && line.kind == Kind::total) tags_.insert(*line.rank);
  if (line.kind == Kind::version || (line.kind == Kind::header && !has_results())) {
    own.has_model |= line.fields.contains("model");
    // The header of a run that died before its first step may lie underneath.
    if (line.fields.contains("synthetic")) header_.erase("dataset");
    if (line.fields.contains("forward_only")) {
      header_.erase("eval");
      header_.erase("eval_during_training");
    }
    header_.update(line.fields);
    if (line.fields.contains("task")) tasks_.insert(header_number("task"));
    header_.erase("task");
  } else if (line.kind == Kind::step) {
    own.last_step = line.step;
    if (line.step > last_step_) {
      last_step_ = line.step;
      lines_of_last_step_ = 0;
      step_rate_ = line.images_per_sec;
    }
    if (line.step == last_step_) ++lines_of_last_step_;
    if (line.loss) note_loss(line.step, *line.loss);
  } else if (line.kind == Kind::total) {
    own.has_total = true;
    totals_.push_back(line.images_per_sec);
  }
  serves_ |= line.kind == Kind::server;
  has_accuracy_ |= line.kind == Kind::accuracy && !is_finished();
}

// The first rank's, unless another's shows that the job diverged.
void LogJob::note_loss(int64_t step, double loss) {
  if (!losses_.contains(step) || !std::isfinite(loss)) losses_[step] = loss;
}

bool LogJob::has_other_ranks_in(const LogJob& next) const {
  const std::set<int64_t>& ours = ranks();
  return !ours.empty() && !next.ranks().empty() && header_ == next.header_ &&
         std::ranges::none_of(next.ranks(), [&](int64_t rank) { return ours.contains(rank); });
}

bool LogJob::agrees_with(const LogJob& next) const {
  const auto is_one_rank = [](const LogJob& job) {
    return job.totals_.size() == 1 && job.ranks().empty() && !job.is_ours();
  };
  return is_one_rank(*this) && is_one_rank(next) && header_ == next.header_ &&
         is_same_total(totals_[0], next.totals_[0]);
}

void LogJob::absorb(const LogJob& other) {
  tags_.insert(other.tags_.begin(), other.tags_.end());
  tasks_.insert(other.tasks_.begin(), other.tasks_.end());
  totals_.insert(totals_.end(), other.totals_.begin(), other.totals_.end());
  for (const auto& [step, loss] : other.losses_) note_loss(step, loss);
}

bool LogJob::is_cut_short() const {
  const bool has_header = header_.contains("model") && header_.contains("batch_size");
  return !is_finished() && (last_step_ > 0 || (has_header && !serves_));
}

int64_t LogJob::header_number(const char* key) const { return header_.value(key, int64_t{0}); }

// A step line counts the images of one process, and the total those of all.
int64_t LogJob::workers_by_rates() const {
  if (!is_finished() || step_rate_ <= 0) return 0;
  return std::llround(std::clamp(totals_[0] / step_rate_, 1.0, 1e6));
}

int64_t LogJob::workers() const {
  const int64_t listed = std::max<int64_t>(header_number("devices"), 1);
  return std::max<int64_t>(uses_horovod() ? replicas() : replicas() / listed, 1);
}

int64_t LogJob::processes() const { return std::max(lines_of_last_step_, workers()); }

// Or 0, if nothing tells.
int64_t LogJob::replicas() const {
  const int64_t listed = header_number("devices");
  const int64_t batch = header_number("batch_size");
  const int64_t by_batch = batch > 0 ? header_number("global_batch") / batch : 0;
  if (by_batch > listed) return by_batch;
  // A worker lists only its own devices, and the oldest branches count only those in the batch.
  const bool is_worker = !tasks_.empty() || (uses_horovod() && listed == 1 && !is_ours());
  if (listed > 0 && !is_worker) return listed;
  const int64_t count = workers_by_rates() > 0 ? workers_by_rates() : std::ssize(ranks());
  if (listed > 0) return listed * std::max<int64_t>(count, 1);
  return count > 1 ? count : 0;
}

void LogJob::add_mode_and_losses(Json& run) const {
  const auto is_zero = [](const auto& entry) { return entry.second == 0; };
  // Without the header the lines tell, since a forward pass prints its loss as 0.
  if (!run.contains("forward_only") && !losses_.empty()) {
    run["forward_only"] = std::ranges::all_of(losses_, is_zero);
  } else if (!run.contains("forward_only") && has_accuracy_ && last_step_ == 0) {
    run["forward_only"] = true;
    run["eval"] = true;
  }
  if (run.value("forward_only", false) && std::ranges::all_of(losses_, is_zero)) return;
  for (const auto& [step, loss] : losses_) {
    run["loss_steps"].push_back(step);
    run["losses"].push_back(std::isfinite(loss) ? Json(loss) : Json());
  }
}

void LogJob::add_rate(Json& run) const {
  run["images_per_sec"] = totals_[0];
  if (run.contains("eval") && !is_ours() && processes() > 1) {
    double sum = 0;
    for (const double total : totals_) sum += total;
    run["images_per_sec"] =
        sum / static_cast<double>(totals_.size()) * static_cast<double>(processes());
    run["notes"].push_back(fmt::format(
        "an evaluation's total is one process's, so the rate is that of all {}", processes()));
  } else if (totals_.size() > 1) {
    const bool are_apart = workers_by_rates() == 1 && workers() == 1;
    run["notes"].push_back(
        are_apart ? fmt::format("{} processes ran side by side, each with a total of its own; the "
                                "rate is the first one's",
                                totals_.size())
                  : fmt::format("{} totals count as one run, since each process of a job prints "
                                "the whole job's",
                                totals_.size()));
  }
}

Json LogJob::run() const {
  Json run = header_;
  run.erase("devices");
  run.erase("global_batch");
  if (replicas() > 0) run["replicas"] = replicas();
  add_mode_and_losses(run);
  if (!ranks().empty()) run["ranks"] = ranks();
  if (is_finished()) add_rate(run);
  return run;
}

}  // namespace enginebench
